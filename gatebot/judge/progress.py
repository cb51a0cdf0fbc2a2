"""Word what the rounds so far suggest, for a line of progress. It decides nothing."""

from gatebot.judge.metric_trial import convert_to_change
from gatebot.judge.trial import Trial


def describe_estimate(trial: Trial) -> str | None:
    """Return the mean difference so far in the first target, or else in the first metric that has one."""
    metrics = [*trial.targets, *(metric for suite in trial.suites for metric in suite.metrics)]
    for metric in metrics:
        if metric.rounds:
            change = convert_to_change(float(metric.stack_differences().mean()), metric.settings)
            spec = "+.1%" if metric.settings.scale == "log" else "+.2g"
            return f"{metric.label} {change:{spec}} so far"
    return None

"""`gatebot github`: the steps that the action calls."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

import click

from gatebot.cli.output import Group, explained, finish, finish_verdict
from gatebot.errors import GateError

if TYPE_CHECKING:
    from gatebot.github.actions.checkout import Checkout
    from gatebot.github.actions.job import Job
    from gatebot.github.actions.job_artifacts import JobArtifacts
    from gatebot.github.actions.needs import Needs
    from gatebot.run_folder import RunFolder

run_folder = click.argument("path", metavar="RUN", type=click.Path(path_type=Path, resolve_path=True))
needs_option = click.option("--needs", default="", metavar="JSON", help="The workflow's `needs` context.")
subjects_option = click.option("--subjects", default="", metavar="LINES", help="Built files, one a line.")


@click.group(cls=Group)
def github() -> None:
    """The steps that the GitHub action calls.

    Each reads the runner's GITHUB_* variables, and from standard input a line of tokens, then any keys.
    """


@github.command()
@run_folder
def plan(path: Path) -> None:
    """Apply the scope to the event's pull request, and plan it."""
    from gatebot.github.actions.job_artifacts import PLAN, JobArtifacts
    from gatebot.github.planning import plan_event
    from gatebot.github.waves import NOTHING, wave_outputs

    job, folder = _start(path)
    with JobArtifacts(folder).sending(job, PLAN, explained):
        planned = plan_event(job, folder)
    # Also when it is blocked: that is for the required check to say.
    text = "There is nothing to run. The gatebot job gives the verdict."
    if isinstance(planned, str):
        _hand_over(job, text, {"plan": planned, **NOTHING, "confirm": "false"})
    if planned.suites():
        text = f"Planned {planned.head[:12]} against {planned.base[:12]}."
    confirm = "true" if planned.confirm() else "false"
    _hand_over(job, text, {"plan": folder.plan_digest(), **wave_outputs(folder), "confirm": confirm})


@github.command()
@run_folder
@needs_option
@click.option("--matrix", default="", metavar="JSON", help="The job's `matrix` context.")
def run(path: Path, needs: str, matrix: str) -> None:
    """Run both arms: this job's share of the rounds or, after the reserve job, the confirmation."""
    from gatebot import pipeline
    from gatebot.cli.progress import progress_bar
    from gatebot.github import confirmation
    from gatebot.github.actions.job_artifacts import JobArtifacts, prefix
    from gatebot.github.actions.needs import parse_needs
    from gatebot.github.waves import share_of

    job, folder = _start(path)
    earlier, share, parcels = parse_needs(needs, "plan"), share_of(matrix), JobArtifacts(folder)
    if "reserve" in earlier:
        outputs = confirmation.confirm(job, _workplace(job, parcels, earlier), folder, earlier)
        _hand_over(job, "The confirmation has run. The gatebot job gives the verdict.", outputs)
    with parcels.sending(job, f"{prefix(earlier)}-look-{share.look}-shard-{share.shard or 'all'}", explained):
        repository = _workplace(job, parcels, earlier).repository
        with progress_bar() as progress:
            pipeline.run(repository, folder, progress, share)
    finish("The results are stored. The gatebot job gives the verdict.", {})


@github.command()
@run_folder
@needs_option
def wave(path: Path, needs: str) -> None:
    """Name the shards that must run more rounds before the next look."""
    from gatebot.github.waves import wave_outputs

    job, folder = _start(path)
    with _results(job, folder, needs):
        outputs = wave_outputs(folder)
    settled = outputs["evaluate"] == "false"
    _hand_over(job, "The answer is settled." if settled else "The answer needs more rounds.", outputs)


@github.command()
@run_folder
@needs_option
def reserve(path: Path, needs: str) -> None:
    """Record the screening in the ledger and, if it passed, an attempt to confirm it."""
    from gatebot.github import confirmation

    job, folder = _start(path)
    with _results(job, folder, needs):
        outputs = confirmation.reserve(job, folder)
    reserved = outputs["confirm"] == "true"
    _hand_over(job, "A confirmation is reserved." if reserved else "There is nothing to confirm.", outputs)


@github.command()
@run_folder
@needs_option
@subjects_option
def report(path: Path, needs: str, subjects: str) -> None:
    """Judge, publish the verdict, sign it if there is a key, and exit with it."""
    from gatebot.github.actions.needs import parse_needs
    from gatebot.github.decision import decide
    from gatebot.github.reporting import FIRST_POLICY_NOTE, publish
    from gatebot.model.base import Reason
    from gatebot.model.verdict import Verdict

    job, folder = _start(path)
    try:
        verdict, first = decide(job, folder, parse_needs(needs, "plan", "evaluate"))
    except Exception as error:  # whatever went wrong, it must replace an older, passing comment
        verdict, first = Verdict.stopped(Reason.of(explained(error))), False
    publish(job, folder, verdict, FIRST_POLICY_NOTE if first else "")
    if key := sys.stdin.read().strip():
        from gatebot.github.signing import publish_release

        publish_release(job, folder, verdict, key, _paths(subjects))
    elif _paths(subjects):
        job.annotate("warning", "There is no release artifact for the subjects: `signing-key` is empty.")
    finish_verdict(verdict)


@github.command()
def approval() -> None:
    """Run the gate again if the event's comment gives or withdraws an approval or a waiver."""
    from gatebot.github.approval import answer_comment

    finish(answer_comment(_job()), {})


@github.command()
@run_folder
def relay(path: Path) -> None:
    """Post the verdict of a fork's run."""
    from gatebot.github import relay

    job, folder = _start(path)
    finish(relay.relay(job, folder.verdict_path), {})


@github.command()
def freshness() -> None:
    """Fail the status of each open pull request whose evidence is stale."""
    from dataclasses import asdict

    from gatebot.github.actions.checkout import Checkout
    from gatebot.github.api.client import Client
    from gatebot.github.bases import Bases
    from gatebot.github.sweep import Sweep
    from gatebot.report.escaping import prose

    job = _job()
    client = Client(job, paced=True)
    with Checkout.temporary(job) as checkout:
        sweep = Sweep(client, Bases(client, checkout), job.run_url)
        sweep.run()
    lines = sweep.tally.lines()
    problems = [prose(f"{problem.message} {problem.advice}") for problem in sweep.problems]
    job.summarise("\n\n".join(["### gatebot: freshness", *lines, *problems]))
    finish("\n".join(lines), asdict(sweep.tally), sweep.problems)


@github.command()
@run_folder
def canary(path: Path) -> None:
    """Run the canary on the checked-out commit."""
    from gatebot.github.canary import run_nightly

    job, _ = _start(path)
    outputs = run_nightly(job, path, lambda activity: click.echo(f"gatebot: {activity}", err=True))
    _hand_over(job, "The canary has run. The alert job gives the result.", outputs)


@github.command()
@run_folder
@needs_option
def alert(path: Path, needs: str) -> None:
    """Keep one issue open while the canary fails, and exit with its result."""
    from gatebot.canary import views
    from gatebot.github.actions.needs import parse_needs
    from gatebot.github.canary import publish_nightly

    job, _ = _start(path)
    report, reasons = publish_nightly(job, path, parse_needs(needs, "canary")["canary"])
    finish(views.terminal(report), report.model_dump(mode="json", exclude={"status", "reasons"}), reasons)


@github.command()
@click.option("--artifact", default="", metavar="FILE", help="The signed release artifact.")
@click.option("--ref", default="", help="The commit that must have the evaluated tree. HEAD by default.")
@subjects_option
def verify(artifact: str, ref: str, subjects: str) -> None:
    """Run `gatebot release verify` with the public keys on standard input."""
    import re
    import tempfile

    from gatebot.cli.release import verify as command

    _job()
    keys = re.findall(r"-----BEGIN .*?-----END [A-Z ]+-----", sys.stdin.read(), re.DOTALL)
    if not (artifact and keys):
        raise GateError(
            "invalid-workflow",
            "The verify step needs `artifact`, and `public-keys` with at least one key in PEM form.",
            "Give the keys' text, not their paths. A variable that is not set arrives empty.",
        )
    arguments = [f"--ref={ref or 'HEAD'}", *(f"--subject={path}" for path in _paths(subjects))]
    with tempfile.TemporaryDirectory(prefix="gatebot-") as folder:
        for number, key in enumerate(keys, 1):
            path = Path(folder, f"public-key-{number}.pem")
            path.write_text(key + "\n", encoding="utf-8")
            arguments.append(f"--key={path}")
        with command.make_context(
            "verify", [*arguments, "--", artifact], click.get_current_context()
        ) as call:
            command.invoke(call)


def _paths(lines: str) -> list[Path]:
    return [Path(line.strip()) for line in lines.splitlines() if line.strip()]


def _start(path: Path) -> tuple["Job", "RunFolder"]:
    from gatebot.run_folder import RunFolder

    return _job(), RunFolder(path)


def _job() -> "Job":
    from gatebot.github.actions.job import App, Job

    Job(os.environ, "").variable("GITHUB_ACTIONS")  # before it waits for a token that will never come
    # Not from the environment, where a child process could read it in /proc.
    token, _, app_token = sys.stdin.readline().strip().partition(" ")
    app = App(os.environ.get("GATEBOT_APP_SLUG", ""), app_token) if app_token else None
    job = Job(os.environ, token, app)
    # On the root, so that the fence still stands when the error handler prints.
    click.get_current_context().find_root().with_resource(job.fence(sys.stderr))
    return job


def _hand_over(job: "Job", text: str, outputs: dict[str, str]) -> NoReturn:
    job.set_outputs(**outputs)
    finish(text, outputs)


@contextmanager
def _results(job: "Job", folder: "RunFolder", needs: str) -> Iterator[None]:
    from gatebot.github.actions.job_artifacts import JobArtifacts, prefix
    from gatebot.github.actions.needs import parse_needs

    earlier, parcels = parse_needs(needs, "plan"), JobArtifacts(folder)
    with parcels.sending(job, f"{prefix(earlier)}-{job.variable('GITHUB_JOB')}", explained):
        parcels.open_plan(earlier)
        parcels.open_results(earlier)
        yield


def _workplace(job: "Job", parcels: "JobArtifacts", needs: "Needs") -> "Checkout":
    """Everything that a job needs before it runs candidate code."""
    from gatebot.confirmation.ledger_branch import KEY_VARIABLE
    from gatebot.github.actions.checkout import Checkout

    if job.variables.get(KEY_VARIABLE):
        raise GateError(
            "invalid-workflow",
            f"{KEY_VARIABLE} is set in a job that runs the pull request's code.",
            "Set it on the plan, reserve and report steps only.",
        )
    plan = parcels.open_plan(needs)
    parcels.open_results(needs)
    checkout = Checkout(job)
    checkout.fetch_history((plan.base, plan.head))
    return checkout

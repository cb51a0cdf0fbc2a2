"""Reading a page without a browser, and a made-up history for the canary's."""

import random
import re
from datetime import UTC, datetime, timedelta
from html import unescape

from gatebot.canary.measure import compare_with_calibration, format_report_name
from gatebot.model.base import Reason, compute_status
from gatebot.model.calibration import Noise
from gatebot.model.canary import CanaryReport, CanarySuite
from gatebot.model.metrics import Metric


def words(markup):
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", markup)).split())


def section(page, name):
    found = re.search(rf'<section id="{name}">(.*?)</section>', page, re.DOTALL)
    return found[1] if found else ""


def rows(markup):
    """The cells of each row that is not a heading."""
    found = re.findall(r'<tr[^>]*>(<th scope="row".*?)</tr>', markup)
    return [[words(cell) for cell in re.findall(r"<t[hd][^>]*>(.*?)</t[hd]>", row)] for row in found]


def write_history(folder, nights, metric="ndcg@10"):
    """Each night is the level that was measured and the calibrated one, or None if nothing was measured."""
    folder.mkdir(exist_ok=True)
    noise = random.Random(1)
    for day, night in enumerate(nights):
        when = datetime(2030, 1, 1, 2, 41, tzinfo=UTC) + timedelta(days=day)
        suites, reasons = [], [Reason(code="job-failed", message="The job died.", status="error")]
        if night:
            measured = Noise.of([night[0] + noise.uniform(-0.004, 0.004) for _ in range(3)])
            calibrated = Noise.of([night[1] + step for step in (-0.005, 0, 0.005)])
            found = compare_with_calibration(metric, Metric(goal="hold", margin=0.0), measured, calibrated)
            reasons = [Reason(code="regression", message=f"{metric} fell.")] * found.regressed
            suites = [CanarySuite(suite="search", status=compute_status(reasons), metrics=[found])]
        report = CanaryReport(
            status=compute_status(reasons),
            reasons=reasons,
            created_at=when,
            file=f"{format_report_name(when)}.json",
            ref="main",
            commit=noise.randbytes(20).hex(),
            suites=suites,
        )
        (folder / report.file).write_text(report.to_json())

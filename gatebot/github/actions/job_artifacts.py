"""Passes files from job to job as artifacts.

A job uploads `outbox`, in which one folder has only what that job made. Later jobs find all such folders in
`inbox`. Each is named after its plan, since an earlier attempt's may still be there. Any job can replace an
artifact, so the plan counts only if it has the digest in the plan job's output.
"""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from gatebot.errors import GateError
from gatebot.files import MIB, read_untrusted, write_atomically
from gatebot.github.actions.job import Job
from gatebot.github.actions.needs import WORKFLOW_ADVICE, Needs, get_plan_output
from gatebot.judge.workflow_verdict import judge_stopped_run
from gatebot.model.base import Reason
from gatebot.model.gateway import Account, Spend
from gatebot.model.parse import parse_document
from gatebot.model.plan import Plan
from gatebot.model.verdict import Verdict
from gatebot.run_folder import RunFolder
from gatebot.text import printable

PLAN_ARTIFACT = "plan"
CANARY_ARTIFACT = "canary"
CANARY_HISTORY_ARTIFACT = "gatebot-canary"  # every report so far, and their page
FAILURE_FILE = "failure.json"

# Turns any exception into the error that the command line shows for it.
ErrorExplainer = Callable[[Exception], GateError]


class JobArtifacts:
    """Moves files between a job's run folder and the artifacts beside it."""

    def __init__(self, job: Job, folder: RunFolder) -> None:
        self._job = job
        self._folder = folder
        self._sources: dict[Path, str] = {}  # the artifact that each result came in

    def receive_plan(self, needs: Needs) -> Plan:
        """Copy the plan into the run folder and return it. Raise an error unless the plan job made it."""
        plan_path = self._folder.plan_path
        received = locate_inbox(self._folder.path) / PLAN_ARTIFACT / plan_path.name
        if received.exists():
            write_atomically(plan_path, read_untrusted(received, received.name))
        digest = get_plan_output(needs)
        if not digest:
            raise GateError("invalid-workflow", "The plan job has no output named `plan`.", WORKFLOW_ADVICE)
        if not plan_path.exists():
            raise GateError("plan-mismatch", "The plan job's artifact did not arrive.", "Re-run all jobs.")
        if self._folder.plan_digest() != digest:
            raise GateError(
                "plan-mismatch",
                "The downloaded plan is not the one that the plan job made.",
                "Re-run all jobs. If it happens again, something in the workflow replaces the artifact.",
            )
        return self._folder.read_plan()

    def receive_results(self, needs: Needs) -> None:
        """Copy the results and the spend into the run folder. Nothing else is taken: any job could have sent it."""
        for artifact in self._list_artifacts_of_plan(needs):
            for path in sorted(artifact.glob("results/**/*.json")):
                relative = path.relative_to(artifact)
                label = printable(str(relative))
                source = self._sources.setdefault(relative, artifact.name)
                if source != artifact.name:
                    raise GateError("foreign-results", f"Two jobs sent {label}.", "Re-run all jobs.")
                write_atomically(self._folder.path / relative, read_untrusted(path, label))
            self._receive_accounts(artifact)

    def read_spend(self, needs: Needs) -> list[dict[str, Spend]]:
        """Return the accounts of a run that has stopped. One that cannot be read must not hide why it did."""
        for artifact in self._list_artifacts_of_plan(needs):
            with suppress(GateError):
                self._receive_accounts(artifact)
        return list(self._folder.read_accounts().values())

    def _receive_accounts(self, artifact: Path) -> None:
        """Take each account that is later than the run folder's. A job sends all that it has, and they only grow."""
        known = self._folder.read_accounts()
        for path in sorted(artifact.glob("spend/*.json")):
            label = printable(str(path.relative_to(artifact)))
            sent = parse_document(Account, read_untrusted(path, label, MIB), label).spend
            if _add_up(sent) > _add_up(known.get(path.stem, {})):
                self._folder.write_account(path.stem, sent)

    def read_failure(self, needs: Needs, failed_job: str) -> list[Reason]:
        """Return why a job failed, or no reason if it did not live to say so."""
        if failed_job == "plan":
            artifacts = [locate_inbox(self._folder.path) / PLAN_ARTIFACT]
        else:
            artifacts = self._list_artifacts_of_plan(needs)
        for artifact in artifacts:
            with suppress(GateError):
                data = read_untrusted(artifact / FAILURE_FILE, FAILURE_FILE, MIB)
                return parse_document(Verdict, data, FAILURE_FILE).reasons
        return []

    @contextmanager
    def send(self, name: str, explain: ErrorExplainer) -> Iterator[None]:
        """Pack what is made inside as an artifact, with the cause of a failure: only the last job can comment."""
        artifact = declare_upload(self._job, self._folder.path, name)
        # It is never empty, or an earlier attempt's artifact would stay.
        write_atomically(artifact / "sender", name)
        try:
            yield
        except Exception as error:
            verdict = judge_stopped_run([Reason.of(explain(error))])
            write_atomically(artifact / FAILURE_FILE, verdict.to_json())
            raise
        finally:
            self._pack(artifact)

    @contextmanager
    def exchange(self, needs: Needs, explain: ErrorExplainer) -> Iterator[None]:
        """Receive the plan and the results, and send what is made inside under this job's name."""
        name = name_artifact(needs, self._job.require_variable("GITHUB_JOB"))
        with self.send(name, explain):
            self.receive_plan(needs)
            self.receive_results(needs)
            yield

    def _pack(self, artifact: Path) -> None:
        if artifact.name == PLAN_ARTIFACT:
            paths = [self._folder.plan_path]
        else:
            paths = list(self._folder.results_path.rglob("*.json"))
            paths += self._folder.spend_path.glob("*.json")
        paths += self._folder.logs_path.rglob("*")
        for path in paths:
            relative = path.relative_to(self._folder.path)
            # A job that is re-run goes on from its own earlier artifact, which this one replaces.
            is_own = self._sources.get(relative, artifact.name) == artifact.name
            if is_own and path.is_file():
                (artifact / relative).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(path, artifact / relative)

    def _list_artifacts_of_plan(self, needs: Needs) -> list[Path]:
        return sorted(locate_inbox(self._folder.path).glob(name_artifact(needs, "*")))


def _add_up(account: dict[str, Spend]) -> int:
    return sum(spend.calls + spend.tokens for spend in account.values())


def name_artifact(needs: Needs, suffix: str) -> str:
    """Return the name of an artifact that belongs to this run's plan."""
    return f"{get_plan_output(needs)[-12:]}-{suffix}"


def locate_inbox(run_path: Path) -> Path:
    """Return the folder into which the action downloads artifacts."""
    return run_path.with_name("inbox")


def declare_upload(job: Job, run_path: Path, name: str) -> Path:
    """Tell the action to upload an artifact after this step, and return the folder for its files."""
    job.set_outputs(parcel=name)
    return run_path.with_name("outbox") / name

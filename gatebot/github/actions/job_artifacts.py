"""The files that pass from job to job as artifacts.

A job uploads `outbox`, which holds one parcel: a folder with only what that job made. Later jobs find all of
them in `inbox`. A parcel is named after its plan, since an earlier attempt's may still be there.
"""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from gatebot.errors import GateError
from gatebot.files import MIB, read_untrusted, write_atomically
from gatebot.github.actions.job import Job
from gatebot.github.actions.needs import Needs, verified_plan
from gatebot.model.base import Reason
from gatebot.model.parse import parse_document
from gatebot.model.plan import Plan
from gatebot.model.verdict import Verdict
from gatebot.run_folder import RunFolder
from gatebot.text import printable

PLAN, FAILURE = "plan", "failure.json"


class JobArtifacts:
    def __init__(self, folder: RunFolder) -> None:
        self._folder = folder
        self._inbox, self._outbox = folder.path.with_name("inbox"), folder.path.with_name("outbox")
        self._senders: dict[Path, str] = {}  # the parcel that each result came in

    def open_plan(self, needs: Needs) -> Plan:
        if (sent := self._inbox / PLAN / self._folder.plan_path.name).exists():
            write_atomically(self._folder.plan_path, read_untrusted(sent, sent.name))
        return verified_plan(self._folder, needs)

    def open_results(self, needs: Needs) -> None:
        """Nothing else is taken: any job could have put it there."""
        for parcel in self._of_plan(needs):
            for path in sorted(parcel.glob("results/**/*.json")):
                name = path.relative_to(parcel)
                if self._senders.setdefault(name, parcel.name) != parcel.name:
                    raise GateError(
                        "foreign-results", f"Two jobs sent {printable(str(name))}.", "Re-run all jobs."
                    )
                write_atomically(self._folder.path / name, read_untrusted(path, printable(str(name))))

    def failure(self, needs: Needs, job: str) -> list[Reason]:
        """Why a job failed, if it lived to say so."""
        for parcel in [self._inbox / PLAN] if job == PLAN else self._of_plan(needs):
            with suppress(GateError):
                return parse_document(
                    Verdict, read_untrusted(parcel / FAILURE, FAILURE, MIB), FAILURE
                ).reasons
        return []

    @contextmanager
    def sending(self, job: Job, name: str, explain: Callable[[Exception], GateError]) -> Iterator[None]:
        """Pack what is made inside, or the cause of a failure: only the last job can comment."""
        job.set_outputs(parcel=name)
        parcel = self._outbox / name
        write_atomically(parcel / "sender", name)  # never empty, or an earlier attempt's parcel would stay
        try:
            yield
        except Exception as error:
            write_atomically(parcel / FAILURE, Verdict.stopped(Reason.of(explain(error))).to_json())
            raise
        finally:
            self._pack(parcel)

    def _pack(self, parcel: Path) -> None:
        folder = self._folder
        made = [folder.plan_path] if parcel.name == PLAN else folder.results_path.rglob("*.json")
        for path in [*made, *folder.logs_path.rglob("*")]:
            name = path.relative_to(folder.path)
            # A job that is re-run goes on from its own earlier parcel, which this one replaces.
            if path.is_file() and self._senders.get(name, parcel.name) == parcel.name:
                (parcel / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(path, parcel / name)

    def _of_plan(self, needs: Needs) -> list[Path]:
        return sorted(self._inbox.glob(f"{prefix(needs)}-*"))


def prefix(needs: Needs) -> str:
    return needs[PLAN].output("plan")[-12:]

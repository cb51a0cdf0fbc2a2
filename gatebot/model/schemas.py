"""Generate the JSON Schema of each document from its model."""

from typing import Any

from gatebot.model.base import Model
from gatebot.model.calibration import Calibration
from gatebot.model.canary import CanaryReport
from gatebot.model.config import Config
from gatebot.model.confirmation import Confirmation
from gatebot.model.curation import LoggedCommand, Panel, Provenance, Record, Task
from gatebot.model.freshness import FreshnessReport
from gatebot.model.history import History, StepRecord
from gatebot.model.ledger import Entry
from gatebot.model.plan import Plan
from gatebot.model.release import Envelope, SelectionState, Statement
from gatebot.model.results import Round
from gatebot.model.sealed import SealedFile
from gatebot.model.verdict import Verdict
from gatebot.model.workers import Cancellation, Claim

# By the name of the file in schemas/. The number is the format's version.
DOCUMENTS: dict[str, type[Model]] = {
    "calibration-1": Calibration,
    "canary-1": CanaryReport,
    "cancellation-1": Cancellation,
    "claim-1": Claim,
    "command-1": LoggedCommand,
    "config-1": Config,
    "confirmation-1": Confirmation,
    "envelope-1": Envelope,
    "freshness-1": FreshnessReport,
    "history-1": History,
    "ledger-1": Entry,
    "panel-1": Panel,
    "plan-1": Plan,
    "provenance-1": Provenance,
    "record-1": Record,
    "release-1": Statement,
    "round-1": Round,
    "sealed-1": SealedFile,
    "selection-1": SelectionState,
    "step-1": StepRecord,
    "task-1": Task,
    "verdict-1": Verdict,
}
# People write these, and may leave `schema` out.
TYPED = (Config, LoggedCommand, Record, Task)


def build_schema(model: type[Model]) -> dict[str, Any]:
    """Return a document's JSON Schema. One that gatebot writes must declare its format."""
    schema = model.model_json_schema()
    if "schema_" in model.model_fields and model not in TYPED:
        schema["required"] = ["schema", *schema.get("required", [])]
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}

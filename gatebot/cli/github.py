"""`gatebot github`: the steps that the action calls."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from gatebot.cli.output import CliGroup, convert_to_gate_error, finish, finish_verdict
from gatebot.cli.progress import announce, show_progress

if TYPE_CHECKING:
    from gatebot.github.actions.job import Job
    from gatebot.run_folder import RunFolder

run_folder_argument = click.argument(
    "path", metavar="RUN", type=click.Path(path_type=Path, resolve_path=True)
)
needs_option = click.option("--needs", default="", metavar="JSON", help="The workflow's `needs` context.")
subjects_option = click.option("--subjects", default="", metavar="LINES", help="Built files, one a line.")


@click.group(cls=CliGroup)
def github() -> None:
    """The steps that the GitHub action calls.

    Each reads the runner's GITHUB_* variables, and from standard input a line of tokens, then any keys.
    """


@github.command()
@run_folder_argument
def plan(path: Path) -> None:
    """Apply the scope to the event's pull request, and plan it."""
    from gatebot.github.steps.plan import plan_event

    finish(*plan_event(_start_job(), _open_folder(path), convert_to_gate_error))


@github.command()
@run_folder_argument
@needs_option
@click.option("--matrix", default="", metavar="JSON", help="The job's `matrix` context.")
def run(path: Path, needs: str, matrix: str) -> None:
    """Run both arms: this job's share of the rounds or, after the reserve job, the confirmation."""
    from gatebot.github.steps.run import run_arms

    job = _start_job()
    _read_gateway_keys()
    finish(*run_arms(job, _open_folder(path), needs, matrix, convert_to_gate_error, show_progress))


@github.command()
@run_folder_argument
@needs_option
def wave(path: Path, needs: str) -> None:
    """Name the shards that must run more rounds before the next look."""
    from gatebot.github.steps.wave import plan_next_wave

    finish(*plan_next_wave(_start_job(), _open_folder(path), needs, convert_to_gate_error))


@github.command()
@run_folder_argument
@needs_option
def reserve(path: Path, needs: str) -> None:
    """Record the screening in the ledger and, if it passed, an attempt to confirm it."""
    from gatebot.github.steps.reserve import reserve_confirmation

    finish(*reserve_confirmation(_start_job(), _open_folder(path), needs, convert_to_gate_error))


@github.command()
@run_folder_argument
@needs_option
@subjects_option
def report(path: Path, needs: str, subjects: str) -> None:
    """Judge, publish the verdict, sign it if there is a key, and exit with it."""
    from gatebot.github.steps.report.decision import decide_outcome
    from gatebot.github.steps.report.idle_run import end_idle_run
    from gatebot.github.steps.report.publication import publish_outcome
    from gatebot.github.steps.report.release_artifact import publish_release

    job = _start_job()
    explanation = end_idle_run(job, needs)
    if explanation:
        finish(explanation, {})
    folder = _open_folder(path)
    outcome = decide_outcome(job, folder, needs, convert_to_gate_error)
    publish_outcome(job, folder, outcome)
    signing_key = sys.stdin.read().strip()
    publish_release(job, folder, outcome.verdict, signing_key, _parse_paths(subjects))
    finish_verdict(outcome.verdict)


@github.command()
def approval() -> None:
    """Run the gate again if the event's comment gives or withdraws an approval or a waiver."""
    from gatebot.github.steps.approval import answer_comment

    finish(*answer_comment(_start_job()))


@github.command()
@run_folder_argument
def relay(path: Path) -> None:
    """Post the verdict of a fork's run."""
    from gatebot.github.steps.relay import relay_verdict

    finish(*relay_verdict(_start_job(), _open_folder(path)))


@github.command()
def freshness() -> None:
    """Fail the status of each open pull request whose evidence is stale."""
    from gatebot.github.steps.freshness import sweep_pull_requests

    finish(*sweep_pull_requests(_start_job()))


@github.command()
@run_folder_argument
def canary(path: Path) -> None:
    """Run the canary on the checked-out commit."""
    from gatebot.github.steps.canary import run_nightly_canary

    job = _start_job()
    _read_gateway_keys()
    finish(*run_nightly_canary(job, path, announce))


@github.command()
@run_folder_argument
@needs_option
def alert(path: Path, needs: str) -> None:
    """Keep one issue open while the canary fails, and exit with its result."""
    from gatebot.github.steps.alert import publish_canary_report

    finish(*publish_canary_report(_start_job(), path, needs))


@github.command()
@click.option("--artifact", default="", metavar="FILE", help="The signed release artifact.")
@click.option("--ref", default="", help="The commit that must have the evaluated tree. HEAD by default.")
@subjects_option
def verify(artifact: str, ref: str, subjects: str) -> None:
    """Run `gatebot release verify` with the public keys on standard input."""
    from gatebot.cli.release import verify as command
    from gatebot.github.steps.verify import prepare_verify_arguments

    _start_job()
    public_keys = sys.stdin.read()
    with (
        prepare_verify_arguments(artifact, public_keys, ref, _parse_paths(subjects)) as arguments,
        command.make_context("verify", arguments, click.get_current_context()) as context,
    ):
        command.invoke(context)


def _start_job() -> "Job":
    """Read the job's tokens, and keep the runner from obeying anything that the command prints."""
    from gatebot.github.actions.job import read_job

    job = read_job(os.environ, sys.stdin)
    # On the root context, so that it still applies when the error handler prints.
    click.get_current_context().find_root().with_resource(job.suspend_commands(sys.stderr))
    return job


def _read_gateway_keys() -> None:
    """Take the gateways' keys from the rest of standard input, for as long as the command runs."""
    from gatebot.gateway.keys import use_given_keys

    click.get_current_context().with_resource(use_given_keys(sys.stdin.read()))


def _open_folder(path: Path) -> "RunFolder":
    from gatebot.run_folder import RunFolder

    return RunFolder(path)


def _parse_paths(lines: str) -> list[Path]:
    return [Path(line.strip()) for line in lines.splitlines() if line.strip()]

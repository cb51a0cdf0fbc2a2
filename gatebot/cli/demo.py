"""`gatebot demo`."""

import shlex
from pathlib import Path

import click

from gatebot.cli.output import Command, finish, mode
from gatebot.text import printable


@click.command(cls=Command)
@click.argument("folder", metavar="[DIR]", required=False, type=click.Path(path_type=Path))
def demo(folder: Path | None) -> None:
    """Build an example repository and gate its pull requests.

    The example is a code search over this Python's standard library, with five branches. It is left in
    DIR, which must be new or empty, or else in a new temporary folder. Exit 0 means that all five were
    judged, whatever their verdicts.

    \b
    Examples:
      gatebot demo
      gatebot demo ~/gatebot-demo
    """
    from gatebot.arm.exposure import sandbox_problem
    from gatebot.cli.progress import progress_bar
    from gatebot.demo.branches import BRANCHES
    from gatebot.demo.peeking import findings
    from gatebot.demo.repository import BASE, RUNS, build, empty_folder
    from gatebot.pipeline import gate
    from gatebot.plan.freeze import Options
    from gatebot.report import terminal
    from gatebot.run_folder import RunFolder

    folder = empty_folder(folder)
    _say(f"Building a code search over Python's standard library in {printable(str(folder))}")
    problem = sandbox_problem(folder)
    if problem:
        _say(f"{problem.message} The demo goes on without one.")
    repository = build(folder, sandboxed=not problem)
    verdicts = {}
    for number, branch in enumerate(BRANCHES, 1):
        _say(click.style(f"\n━━ {number} of {len(BRANCHES)}  {branch.name}: {branch.subject}\n", bold=True))
        run = RunFolder(folder / RUNS / Path(branch.name).name)
        with progress_bar() as progress:
            verdict = gate(repository, BASE, branch.name, run, Options(), progress)
        _say(terminal.render(verdict))
        if branch.peeks:
            _say("\n".join(["", *findings(run)]))
        verdicts[branch.name] = verdict

    summary = [f"  {name:<26}{terminal.brief(verdict)}" for name, verdict in verdicts.items()]
    if problem:
        cheats = [b.name for b in BRANCHES if b.peeks and verdicts[b.name].status == "pass"]
        warning = [
            *(f"{name} passed by cheating: without a sandbox, it could read the answers." for name in cheats),
            problem.message,
            f"  → {problem.advice} Then run the demo again.",
        ]
        summary += ["", *(click.style(line, fg="yellow") for line in warning)]
    first = BRANCHES[0].name
    suggestions = {
        f"cat {RUNS}/{Path(first).name}/comment.md": "the pull request comment",
        f"git diff {BASE} {first}": "the change that it judged",
        f"gatebot gate {BASE} {first}": "judge it again",
        "cat README.md": "how to gate an idea of your own",
    }
    text = [
        click.style("\n━━ Summary\n", bold=True),
        *summary,
        "\nTry next:",
        f"  cd {printable(shlex.quote(str(folder)))}",
        *(f"  {command:<44}{click.style(f'# {why}', dim=True)}" for command, why in suggestions.items()),
    ]
    branches = [{"name": name, "verdict": v.model_dump(mode="json")} for name, v in verdicts.items()]
    undecided = [reason for v in verdicts.values() for reason in v.reasons if reason.status == "error"]
    finish("\n".join(text), {"repository": str(folder), "branches": branches}, undecided)


def _say(text: str) -> None:
    click.echo(text, err=mode().json)

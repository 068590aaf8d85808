"""`thresher review`: label the least certain hosts and users on a terminal."""

import sys
from typing import TYPE_CHECKING

import click

from thresher.cli.common import KIND, Command, current_settings, json_option
from thresher.cli.output import print_json
from thresher.cli.verdicts import print_dossier, print_verdicts
from thresher.records.verdicts import Kind, Verdict

if TYPE_CHECKING:
    from thresher.operations.labels import LabelOrClear
    from thresher.view import View

_KEYS = {"s": "spam", "n": "normal", "k": "skip", "u": "undo", "q": "quit"}
_PROMPT = "\n[s]pam  [n]ormal  s[k]ip  [u]ndo  [q]uit? "


@click.command(cls=Command)
@click.option("--kind", type=KIND)
@click.option("--limit", type=click.IntRange(1, 10_000), default=50, show_default=True, help="How many to take.")
@json_option
def review(kind: Kind | None, limit: int, as_json: bool) -> None:
    """Label the least certain hosts and users, one key press each.

    Away from a terminal, it lists them.
    """
    from thresher.view import open_view
    from thresher.view.review import review_queue

    with open_view(current_settings()) as view:
        queue = review_queue(view, kind, limit)
        if as_json:
            print_json(queue)
        elif not (sys.stdin.isatty() and sys.stdout.isatty()):
            print_verdicts(queue)
        elif queue:
            click.echo(f"\nLabelled {_go_through(view, queue)} of {len(queue)}.")
        else:
            click.echo("Nothing to review.")


def _go_through(view: "View", queue: list[Verdict]) -> int:
    """Ask about each in turn, and say how many were labelled. Each label is saved before the next question."""
    from thresher.operations.explain import explain_verdict

    answers: list[str] = []
    while len(answers) < len(queue):
        verdict = queue[len(answers)]
        click.echo(f"\n── {len(answers) + 1} of {len(queue)} ──")
        print_dossier(explain_verdict(view, verdict.id, verdict.kind), brief=True)
        match answer := _ask():
            case "quit":
                break
            case "undo":
                if answers and answers.pop() != "skip":
                    _label(view, queue[len(answers)], "clear")
            case _:
                answers.append(answer)
                if answer != "skip":
                    _label(view, verdict, "spam" if answer == "spam" else "normal")
    return len(answers) - answers.count("skip")


def _ask() -> str:
    click.echo(_PROMPT, nl=False)
    try:
        while not (answer := _KEYS.get(click.getchar().lower())):
            pass
    except (KeyboardInterrupt, EOFError):
        answer = "quit"
    click.echo(answer)
    return answer


def _label(view: "View", verdict: Verdict, word: "LabelOrClear") -> None:
    from thresher.operations.labels import Subject, label

    label(view, [(Subject(verdict.kind, verdict.id), word)])

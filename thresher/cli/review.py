"""`thresher review`: label the least certain hosts and users on a terminal."""

import sys
from typing import TYPE_CHECKING

import click

from thresher.cli.common import KIND, Command, current_settings, json_option
from thresher.cli.output import print_json, tell
from thresher.cli.verdicts import print_dossier, print_verdicts
from thresher.records.labels import LabelChange, LabelOrClear, Target
from thresher.records.verdicts import Kind, Verdict

if TYPE_CHECKING:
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
    from thresher.view.labels import label_in_force
    from thresher.view.verdicts import verdict_of

    passed: list[tuple[Verdict, LabelChange | None]] = []  # each with the label that it was given here
    ahead = queue[::-1]
    while ahead:
        verdict = ahead.pop()
        if label_in_force(view, Target(verdict.kind, verdict.id)):  # by someone else, since the queue was taken
            continue
        if not verdict_of(view, verdict.kind, verdict.id):  # erased since then
            continue
        click.echo(f"\n── {len(queue) - len(ahead)} of {len(queue)} ──")
        print_dossier(explain_verdict(view, verdict.id, verdict.kind), brief=True)
        match answer := _ask():
            case "quit":
                break
            case "undo":
                ahead.append(verdict)
                if passed:
                    ahead.append(_take_back(view, *passed.pop()))
            case "skip":
                passed.append((verdict, None))
            case _:
                passed.append((verdict, _label(view, verdict, "spam" if answer == "spam" else "normal")))
    return sum(change is not None for _, change in passed)


def _ask() -> str:
    click.echo(_PROMPT, nl=False)
    try:
        while not (answer := _KEYS.get(click.getchar().lower())):
            pass
    except (KeyboardInterrupt, EOFError):
        answer = "quit"
    click.echo(answer)
    return answer


def _label(view: "View", verdict: Verdict, label: LabelOrClear) -> LabelChange | None:
    from thresher.operations.explain import NoVerdict
    from thresher.operations.label_history import LabelConflict, LabelOrder
    from thresher.operations.moderation import set_label

    try:
        return set_label(view, Target(verdict.kind, verdict.id), label, order=LabelOrder(seen=(), needs_verdict=True))
    except LabelConflict as conflict:
        tell(f"Not saved: {conflict}. `thresher label` overrules that.")
    except NoVerdict as error:
        tell(f"Not saved: {error}.")
    return None


def _take_back(view: "View", verdict: Verdict, change: LabelChange | None) -> Verdict:
    from thresher.operations.label_history import LabelConflict
    from thresher.operations.moderation import undo

    try:
        if change:
            undo(view, Target(verdict.kind, verdict.id), change.change)
    except LabelConflict as conflict:
        tell(f"Not undone: {conflict}.")
    return verdict

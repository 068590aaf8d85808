"""`thresher verdicts` and `explain`."""

from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import click

from thresher.cli.common import KIND, LABEL, Command, current_settings, json_option
from thresher.cli.output import print_json, print_table, printable, tell
from thresher.errors import BadCall
from thresher.records.verdicts import Kind, Label, Verdict
from thresher.text.plurals import counted

if TYPE_CHECKING:
    from thresher.operations.explain import VerdictExplanation
    from thresher.view.follow import Removal

_TABLE_ROWS = 200
_DETAILS = ("Features", "Link scores", "History")
_COLUMNS = ("kind", "id", "label", "score", "stage", "evidence", "reason")
_REASONS_IN_A_ROW = {"host": 1, "user": 2}  # a user's first only sums up


@click.command(cls=Command)
@click.option("--kind", type=KIND, help="Only this kind.")
@click.option("--label", type=LABEL, multiple=True, help="Only this label; may be repeated.")
@click.option("--follow", is_flag=True, help="Then print each change as it comes, until interrupted.")
@click.option("--removals", is_flag=True, help="With --follow, also print the keys that leave the list.")
@json_option
def verdicts(kind: Kind | None, label: tuple[Label, ...], follow: bool, removals: bool, as_json: bool) -> None:
    """List the current verdict of each host and user."""
    from thresher.operations.status import backlog
    from thresher.view import open_view
    from thresher.view.follow import changes
    from thresher.view.verdicts import current

    if removals and not follow:
        raise BadCall("--removals needs --follow")
    with open_view(current_settings(), create=follow) as view:
        later = changes(view, kind, label, removals=removals) if follow else ()
        if as_json:
            print_json(current(view, kind, label))
        else:
            found = list(current(view, kind, label, _TABLE_ROWS + 1))
            print_verdicts(found[:_TABLE_ROWS])
            if len(found) > _TABLE_ROWS:
                click.echo(f"These are the first {_TABLE_ROWS}; --json prints all.", err=True)
        if not follow and not any(current(view, kind, label, 1)):
            tell("No verdict matches." if kind or label else "There is no verdict yet.", backlog(view))
        with suppress(KeyboardInterrupt):
            for change in later:
                _print_change(change, as_json=as_json)


def _print_change(change: "Verdict | Removal", *, as_json: bool) -> None:
    if as_json:
        print_json([change])
    elif isinstance(change, Verdict):
        click.echo(printable("{}  {}  {}  {:.3f}  {}  {}  {}".format(*_row(change))))
    else:
        click.echo(printable(f"{change.kind}  {change.id}  removed: {change.removed}"))


def print_verdicts(verdicts: Iterable[Verdict]) -> None:
    print_table(_COLUMNS, map(_row, verdicts))


def _row(verdict: Verdict) -> tuple[Any, ...]:
    reason = "; ".join(verdict.reasons[: _REASONS_IN_A_ROW[verdict.kind]])
    return verdict.kind, _name(verdict), verdict.label, verdict.score, verdict.stage, verdict.evidence, reason


def _name(verdict: Verdict) -> str:
    return f"{verdict.id} (@{verdict.handle})" if verdict.handle and verdict.handle != verdict.id else verdict.id


@click.command(cls=Command)
@click.argument("id")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def explain(id: str, as_json: bool) -> None:
    """Show what stands behind a verdict. ID may be a URL or a handle."""
    from thresher.operations.explain import explain_verdict
    from thresher.view import open_view

    with open_view(current_settings()) as view:
        found = explain_verdict(view, id)
    if as_json:
        print_json([found.flat()])
    else:
        print_dossier(found)


def print_dossier(found: "VerdictExplanation", *, brief: bool = False) -> None:
    verdict = found.verdict
    from thresher.kinds import KINDS

    unit = KINDS[verdict.kind].unit
    click.echo(
        printable(f"{_name(verdict)} is {verdict.label}: score {verdict.score:.3f}, {verdict.stage}, "), nl=False
    )
    click.echo(f"on {counted(verdict.evidence, unit)}, by {verdict.model}")
    traits = {"genre": verdict.genre, "topic": verdict.topic, "quality": verdict.quality}
    traits |= {"automated": verdict.automated, **(verdict.classes or {})}
    sections = {
        "Reasons": verdict.reasons,
        "Sections": [
            f"{part.path}  {part.label}  {part.score:.3f}  on {counted(part.evidence, unit)}"
            for part in verdict.sections or ()
        ],
        "Terms toward spam": _joined([term for term, weight in found.terms.items() if weight > 0]),
        "Terms toward normal": _joined([term for term, weight in found.terms.items() if weight < 0]),
        "Traits": _joined([f"{name} {value}" for name, value in traits.items() if value is not None]),
        "Features": _pairs(found.features),
        "Link scores": _pairs(found.link_scores),
        "Linked from": _joined(found.linked_from),
        "Links to": _joined(found.links_to),
        "Samples": found.samples,
        "History": [
            f"{counted(s.evidence, unit):>12}  {s.score:.3f}  {s.stage} {s.label or '(no new verdict)'}"
            for s in found.history
        ],
    }
    for title, lines in sections.items():
        if lines and not (brief and title in _DETAILS):
            click.echo("\n  ".join([f"\n{title}", *map(printable, lines)]))


def _joined(items: list[str]) -> list[str]:
    return [", ".join(items)] if items else []


def _pairs(values: dict[str, float]) -> list[str]:
    return [
        f"{name.replace('_', ' '):<36}{value:>12{',.0f' if abs(value) >= 1000 else '.4g'}}"
        for name, value in values.items()
    ]

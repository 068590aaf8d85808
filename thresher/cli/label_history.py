"""`thresher label ID history` and `thresher label ID undo`."""

import click

from thresher.cli.common import current_settings
from thresher.cli.output import print_table, printable, tell
from thresher.operations.label_history import described
from thresher.operations.moderation import label_state, target_named, undo
from thresher.records.labels import LabelChange
from thresher.records.verdicts import Kind
from thresher.view import open_view

_COLUMNS = ("time", "of", "label", "by", "note", "replaced")


def print_history(name: str, kind: Kind | None, *, domain: bool) -> None:
    """The oldest change first. A host's has those of its domain and its sections among them."""
    with open_view(current_settings()) as view:
        state = label_state(view, target_named(view, name, kind, domain=domain, section=True))
    rows = [
        (change.time, f"{target.scope} {target.id}", change.label, change.by, change.note, _replaced(change))
        for target in (*state.targets, *state.sections)
        for change in target.history
    ]
    print_table(_COLUMNS, sorted(rows, key=lambda row: row[0] or ""))


def _replaced(change: LabelChange) -> str:
    if not change.replaced:
        return ""
    return ("undone: " if change.is_undo else "") + described(change.replaced)


def undo_last(name: str, kind: Kind | None, *, domain: bool) -> None:
    with open_view(current_settings()) as view:
        target = target_named(view, name, kind, domain=domain, section=True)
        change = undo(view, target)
        if not change:
            outcome = "has no label to undo"
        elif change.restored and change.label != "clear":
            outcome = f"is as it was: {described(change.restored)}"
        else:
            outcome = "has no label now"
        click.echo(printable(f"{target.scope.capitalize()} {target.id} {outcome}."))
        if change and view.log.is_shared:
            tell("It takes effect once `thresher process` has read it.")

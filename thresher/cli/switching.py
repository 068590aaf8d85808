"""`thresher model`: compare, switch and list models."""

import click

from thresher.cli.common import KIND, Group, current_settings, json_option
from thresher.cli.output import print_json, print_table
from thresher.records.verdicts import Kind

kind_option = click.option("--kind", type=KIND, help="With `default`: only this kind.")


@click.group(cls=Group)
def model() -> None:
    """See what a model would change, switch to it, or go back."""


@model.command()
@click.argument("name", metavar="MODEL")
@kind_option
@json_option
def diff(name: str, kind: Kind | None, as_json: bool) -> None:
    """List the verdicts that a model would change, and change none.

    MODEL is a file, an id from `model list`, or `default`.
    """
    from thresher.operations import diff, switching
    from thresher.view import open_view

    settings = current_settings()
    choices = switching.choose(settings, name, kind)
    with open_view(settings) as view:
        diffs = {choice.kind: diff.diff(view, choice) for choice in choices}
    changes = [change for each in diffs.values() for change in each.changes]
    if as_json:
        print_json(changes)
    elif changes:
        cells = ([c.kind, c.id, c.label, c.new_label, c.score, c.new_score, "".join(c.reasons[:1])] for c in changes)
        print_table(["kind", "id", "label", "new label", "score", "new score", "why"], cells)
    for each_kind, each in diffs.items():
        if each.compared or each.unknown or each.changes or len(diffs) == 1:
            click.echo(each.summary(each_kind), err=True)


@model.command()
@click.argument("name", metavar="MODEL")
@kind_option
def use(name: str, kind: Kind | None) -> None:
    """Put a model in force, and score everything again.

    MODEL is a file, an id from `model list`, or `default`.
    """
    from thresher.log import open_log
    from thresher.operations import switching

    settings = current_settings()
    choices = switching.choose(settings, name, kind)
    with open_log(settings) as log:
        for choice, (former, policy, is_rescored) in zip(choices, switching.use(log, settings, *choices), strict=True):
            said = f"{choice.kind.capitalize()}s are {'already ' * (former == policy)}judged by {policy.model}."
            if former != policy and not is_rescored:
                said += " The workers will score them again."
            if former and former.model != policy.model:
                said += f" To go back: thresher model use {former.model}"
            click.echo(said)


@model.command("list")
@json_option
def list_models(as_json: bool) -> None:
    """List the models that this data uses or has used."""
    from thresher.log import open_log
    from thresher.stream.policy import history

    with open_log(current_settings(), create=False) as log:
        rows = history(log)
    if as_json:
        print_json(rows)
    else:
        marks = [["yes" if row[mark] else "" for mark in ("in_force", "default")] for row in rows]
        cells = ([row["id"], *mark, row["spam_prior"]] for row, mark in zip(rows, marks, strict=True))
        print_table(["id", "in force", "default", "spam prior"], cells)

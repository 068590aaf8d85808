import click

from thresher.cli.common import Group, current_settings, json_option
from thresher.cli.output import print_json, print_table
from thresher.records.verdicts import Kind

kind_option = click.option("--kind", type=click.Choice(["host", "user"]), help="With `default`: only this kind.")


@click.group(cls=Group)
def model() -> None:
    """See what a model would change, switch to it, or go back."""


@model.command()
@click.argument("name", metavar="MODEL")
@kind_option
def use(name: str, kind: Kind | None) -> None:
    """Put a model in force, and score everything again.

    MODEL is a file, an id from `model list`, or `default`.
    """
    from thresher.stream import switching
    from thresher.stream.log import open_log

    settings = current_settings()
    choices = switching.choose(settings, name, kind)
    with open_log(settings) as log:
        for choice in choices:
            former, policy = switching.use(log, settings, choice)
            said = f"{choice.kind.capitalize()}s are {'already ' * (former == policy)}judged by {policy.model}."
            if former and former != policy and settings.kafka:
                said += " The workers will score them again."
            if former and former.model != policy.model:
                said += f" To go back: thresher model use {former.model}"
            click.echo(said)


@model.command("list")
@json_option
def list_models(as_json: bool) -> None:
    """List the models that this data uses or has used."""
    from thresher.stream.log import open_log
    from thresher.stream.switching import history

    with open_log(current_settings(), create=False) as log:
        rows = history(log)
    if as_json:
        print_json(rows)
    else:
        marks = [["yes" if row[mark] else "" for mark in ("in_force", "default")] for row in rows]
        cells = ([row["id"], *mark, row["spam_prior"]] for row, mark in zip(rows, marks, strict=True))
        print_table(["id", "in force", "default", "spam prior"], cells)

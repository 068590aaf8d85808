"""`thresher label`, `block` and `forget`: a person's word."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from thresher.cli.common import INPUT_FILE, KIND, Command, current_settings
from thresher.cli.output import print_table, printable
from thresher.records.verdicts import Kind

if TYPE_CHECKING:
    from thresher.stream.labels import Word

kind_option = click.option("--kind", type=KIND, help="Say which, where an id could be either.")


@click.command(cls=Command)
@click.argument("id", required=False)
@click.argument("word", required=False, type=click.Choice(["spam", "normal", "clear"], case_sensitive=False))
@click.option("--domain", is_flag=True, help="Label every host of its registered domain, now and later.")
@click.option("--note", default="", help="Why; it becomes the verdict's reason.")
@click.option("--file", type=INPUT_FILE, help="A table with the columns id and label.")
@kind_option
def label(id: str | None, word: "Word | None", domain: bool, note: str, file: Path | None, kind: Kind | None) -> None:
    """Overrule the model on a host or user, or withdraw a label."""
    if bool(file) == bool(id) or (id and not word):
        raise click.UsageError("Give an ID and spam, normal or clear; or give --file.")
    from thresher.ingest.labels import read_labels
    from thresher.stream import labels
    from thresher.stream.tuning import loading_numba
    from thresher.stream.view import open_view
    from thresher.text.urls import domain_of

    given: dict[Any, Any] = read_labels(file, kind, allowed=("spam", "normal", "clear")) if file else {id: word}
    with loading_numba(), open_view(current_settings(), create=True) as view:
        words = [(labels.identify(view, name, kind), word) for name, word in given.items()]
        labels.label(view, words, note=note, domain=domain)
    if file:
        click.echo(f"Applied {len(words):,} labels; {sum(not who.known for who, _ in words):,} had no verdict yet.")
    else:
        who = words[0][0]
        name = f"Domain {domain_of(who.id)}" if domain else f"{who.kind.capitalize()} {who.id}"
        outcome = "has its label cleared" if word == "clear" else f"is labelled {word}"
        click.echo(printable(f"{name} {outcome}." + ("" if who.known or domain else " It had no verdict yet.")))


@click.command(cls=Command)
@click.argument("domains", nargs=-1)
@click.option("--undo", is_flag=True, help="Allow fetching again.")
def block(domains: tuple[str, ...], undo: bool) -> None:
    """Stop fetching from a domain, with no verdict implied.

    A block covers the name and every host under it. With no name, list the blocks.
    """
    from thresher.stream import labels
    from thresher.stream.view import open_view
    from thresher.stream.view.domains import blocked

    with open_view(current_settings(), create=True) as view:
        for name in domains:
            click.echo(f"{'Unblocked' if undo else 'Blocked'} {labels.block(view, name, undo=undo)}.")
        if not domains:
            print_table(["blocked"], ([name] for name in sorted(blocked(view))))


@click.command(cls=Command)
@click.argument("id")
@kind_option
def forget(id: str, kind: Kind | None) -> None:
    """Erase what is held of a host or user."""
    from thresher.crawler.tables import erase_from_frontiers
    from thresher.stream import labels
    from thresher.stream.view import open_view

    with open_view(current_settings()) as view:
        who = labels.identify(view, id, kind)
        labels.forget(view, who)
    if who.kind == "host":
        erase_from_frontiers(view.settings, who.id)
    click.echo(printable(f"Forgot {who.kind} {who.id}." + ("" if who.known else " It had no verdict.")))
    if who.kind == "host" and view.settings.kafka:
        kept = (
            f"for {days:g} days" if (days := view.settings.page_retention_days) else "until page_retention_days is set"
        )
        click.echo(f"Kafka cannot erase single records, so it keeps the pages {kept}.", err=True)

"""`thresher label` and `block`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from thresher.cli.common import INPUT_FILE, KIND, Command, current_settings
from thresher.cli.output import print_table, printable, tell
from thresher.records.campaigns import PREFIX, Campaign
from thresher.records.verdicts import Kind
from thresher.text.plurals import counted

if TYPE_CHECKING:
    from thresher.operations.labels import LabelOrClear, Subject
    from thresher.view import View

_CHOICES = ("spam", "normal", "clear", "undo", "history")

kind_option = click.option("--kind", type=KIND, help="Say which, where an id could be either.")


@click.command(cls=Command)
@click.argument("id", required=False)
@click.argument("choice", required=False, type=click.Choice(_CHOICES, case_sensitive=False))
@click.option("--domain", is_flag=True, help="Label every host of its registered domain, now and later.")
@click.option("--note", help="Why; it becomes the verdict's reason.")
@click.option("--file", type=INPUT_FILE, help="A table with the columns id and label.")
@kind_option
def label(
    id: str | None, choice: str | None, domain: bool, note: str | None, file: Path | None, kind: Kind | None
) -> None:
    """Overrule the model on a host, a user or campaign:ID, or withdraw a label.

    A URL that ends in a slash, such as example.org/blog/, means only that section of its host.
    `undo` brings back what the last label replaced, and `history` lists who gave which.
    """
    if bool(file) == bool(id) or (id and not choice):
        raise click.UsageError("Give an ID and spam, normal or clear; or give --file.")
    if id and choice in ("undo", "history"):
        from thresher.cli.label_history import print_history, undo_last

        action = undo_last if choice == "undo" else print_history
        action(id, kind, domain=domain)
        return
    from thresher.ingest.labels import read_labels
    from thresher.view import open_view
    from thresher.view.campaigns import campaign_named

    given: dict[Any, Any] = read_labels(file, kind, allowed=("spam", "normal", "clear")) if file else {id: choice}
    campaigns = {name: given.pop(name) for name in list(given) if not kind and name.lower().startswith(PREFIX)}
    if campaigns and domain:
        raise click.UsageError("Only a host has a domain.")
    with open_view(current_settings(), create=not campaigns) as view:
        named = [(campaign_named(view, name), each) for name, each in campaigns.items()]  # before any label is given
        if given or not named:
            _label_keys(view, given, kind, note, domain=domain, is_file=bool(file))
        _label_campaigns(view, named, note)


def _label_keys(
    view: "View", given: dict[str, "LabelOrClear"], kind: Kind | None, note: str | None, *, domain: bool, is_file: bool
) -> None:
    from thresher.operations import labels
    from thresher.view.verdicts import VERDICTS_TABLE

    with view.caught_up(VERDICTS_TABLE):
        pairs = [(labels.identify_to_label(view, name, kind), each) for name, each in given.items()]
    had_label = not is_file and _is_labelled(view, pairs[0][0])
    is_done = labels.label(view, pairs, note=note, domain=domain)
    new = [] if domain else [who for who, _ in pairs if not who.known]
    if is_file:
        such_as = f", such as {new[0].id}" if new else ""
        click.echo(printable(f"Applied {counted(len(pairs), 'label')}; {len(new):,} had no verdict yet{such_as}."))
    else:
        click.echo(printable(_outcome(view, *pairs[0], domain=domain, had_label=had_label, is_done=is_done)))
    remark(view, new[0] if new else None, is_done=is_done)


def _label_campaigns(view: "View", given: list[tuple[Campaign, "LabelOrClear"]], note: str | None) -> None:
    from thresher.operations.labels import label_campaign

    is_done = True
    for campaign, choice in given:
        is_done = label_campaign(view, campaign.id, choice, note=note)
        if choice == "clear":
            click.echo(f"Campaign {campaign.id} " + ("has its label cleared." if campaign.manual else "had no label."))
        else:
            accounts = counted(campaign.accounts, "account")
            click.echo(f"Campaign {campaign.id} is labelled {choice}, with its {accounts} and those to come.")
    remark(view, None, is_done=is_done)


def _is_labelled(view: "View", who: "Subject") -> bool:
    from thresher.view.labels import note_behind
    from thresher.view.verdicts import verdict_of

    verdict = verdict_of(view, who.kind, who.id)
    if verdict and who.section:
        return any(section.path == who.section and section.is_manual for section in verdict.sections or ())
    return note_behind(verdict) is not None


def _outcome(
    view: "View", who: "Subject", label: "LabelOrClear", *, domain: bool, had_label: bool, is_done: bool
) -> str:
    from thresher.text.urls import domain_of

    name = f"Domain {domain_of(who.id)}" if domain else f"{who.kind.capitalize()} {who.id}"
    if who.section and not domain:
        name = f"Section {who.section} of {who.id}"
    if label != "clear":
        return f"{name} is labelled {label}." + ("" if who.known or domain else " It had no verdict yet.")
    if is_done and not (domain or had_label):
        return f"{name} had no label."
    if is_done and not domain and _is_labelled(view, who):
        return f"{name} has no label of its own now, but its domain has one; clear that with --domain."
    return f"{name} has its label cleared."


def remark(view: "View", unknown: "Subject | None", *, is_done: bool) -> None:
    """Say what may keep an order from having the effect that they expect."""
    from thresher.view.search import did_you_mean

    tell(
        did_you_mean(view, unknown.kind, unknown.id) if unknown else "",
        "" if is_done else "It takes effect once `thresher process` has read it.",
    )


@click.command(cls=Command)
@click.argument("domains", nargs=-1)
@click.option("--undo", is_flag=True, help="Allow fetching again.")
def block(domains: tuple[str, ...], undo: bool) -> None:
    """Stop fetching from a domain, with no verdict implied.

    A block covers the name and every host under it. With no name, list the blocks.
    """
    from thresher.operations import labels
    from thresher.text.urls import names_over
    from thresher.view import open_view
    from thresher.view.domains import blocked

    with open_view(current_settings(), create=True) as view:
        before = blocked(view)
        names = [labels.block(view, name, undo=undo) for name in domains]
        for name in names:
            if not undo:
                click.echo(f"Blocked {name}.")
            elif over := before.difference(names).intersection(names_over(name)):
                click.echo(f"{name} stays blocked, under {min(over)}.")
            else:
                click.echo(f"Unblocked {name}." if name in before else f"{name} was not blocked.")
        if not domains:
            print_table(["blocked"], ([name] for name in sorted(blocked(view))))

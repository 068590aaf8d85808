"""`thresher campaigns` and `accounts`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from thresher.cli.common import LABEL, Command, QueryCommand, current_settings, json_option
from thresher.cli.output import print_json, print_table, printable, tell
from thresher.records.campaigns import Campaign
from thresher.records.verdicts import Label
from thresher.text.plurals import counted

if TYPE_CHECKING:
    from thresher.view import View
    from thresher.view.campaigns import AccountRow

_TABLE_ROWS = 200
_EXAMPLE_LENGTH = 100


@click.command(cls=Command)
@click.argument("id", required=False)
@click.option("--label", type=LABEL, multiple=True, help="Only this label; may be repeated.")
@json_option
def campaigns(id: str | None, label: tuple[Label, ...], as_json: bool) -> None:
    """List groups of accounts that post alike, the largest first.

    With an ID, show that campaign's accounts and sample posts.
    """
    from thresher.view import open_view

    if id is not None and label:
        raise click.UsageError("give an ID or --label, not both")
    with open_view(current_settings()) as view:
        if id is None:
            _list(view, label, as_json)
        else:
            _show(view, id, as_json)


def _list(view: "View", labels: tuple[Label, ...], as_json: bool) -> None:
    from thresher.operations.status import backlog
    from thresher.view.campaigns import largest

    found = list(largest(view, labels, limit=_TABLE_ROWS + 1))
    if not found:
        tell("No campaign matches." if labels else "No campaign has been found.", backlog(view))
    elif as_json:
        print_json(largest(view, labels))
    else:
        print_campaigns(found[:_TABLE_ROWS])
        _tell_if_cut(len(found))


def print_campaigns(found: Sequence[Campaign]) -> None:
    rows = [(c.id, c.label, c.score, c.accounts, c.posts, c.last, c.example[:_EXAMPLE_LENGTH]) for c in found]
    print_table(("id", "label", "score", "accounts", "posts", "last", "example"), rows)


def _show(view: "View", id: str, as_json: bool) -> None:
    from thresher.view.campaigns import detail

    campaign = detail(view, id, -1 if as_json else _TABLE_ROWS + 1)
    if as_json:
        print_json([campaign])
        return
    size = f"{counted(campaign.accounts, 'account')}, {counted(campaign.posts, 'post')}"
    span = f", from {campaign.first} to {campaign.last}" if campaign.first else ""
    click.echo(f"Campaign {campaign.id} is {campaign.label}, with a score of {campaign.score:.3f}: {size}{span}.")
    for heading, lines in (("Reasons", campaign.reasons), ("Links", campaign.links), ("Samples", campaign.samples)):
        if lines:
            click.echo("\n".join([f"\n{heading}", *(f"  {printable(line)}" for line in lines)]))
    if not campaign.samples:
        click.echo("\nIts posts are unlisted, deleted or expired. `thresher explain ACCOUNT` shows any that are held.")
    click.echo()
    _print_accounts(campaign.members)


@click.command(cls=QueryCommand)
@click.argument("what", nargs=-1, required=True)
@click.option("--start", metavar="TIME", help="Only for posts from this time on.")
@click.option("--end", metavar="TIME", help="Only for posts up to this time.")
@json_option
def accounts(what: tuple[str, ...], start: str | None, end: str | None, as_json: bool) -> None:
    """List the accounts behind a trend, a link or a campaign.

    WHAT is a term or a query as `trends` takes it, a link, a host, a folder that ends in /, or campaign:ID.
    """
    from thresher.analysis.accounts import accounts_behind, note_on_accounts
    from thresher.text.times import parse_time
    from thresher.view import open_view

    first = parse_time(start) if start else None
    last = parse_time(end, end_of_day=True) if end else None
    with open_view(current_settings()) as view:
        rows = accounts_behind(view, " ".join(what), first, last)
        tell(note_on_accounts(view, " ".join(what)))
    if not rows:
        tell("No post that this data holds matches.")
    elif as_json:
        print_json(rows)
    else:
        _print_accounts(rows)
        spam = sum(row.label == "spam" for row in rows)
        bots = sum(row.bot and row.label != "spam" for row in rows)
        others = f", and {bots:,} more automated" if bots else ""
        tell(f"{counted(len(rows), 'account')}, {spam:,} judged spam{others}.")


def _print_accounts(accounts: Sequence["AccountRow"]) -> None:
    rows = [(a.id, a.handle, _label_of(a), a.score, a.posts, a.first, a.example[:_EXAMPLE_LENGTH]) for a in accounts]
    print_table(("account", "handle", "label", "score", "posts", "first", "example"), rows[:_TABLE_ROWS])
    _tell_if_cut(len(rows))


def _label_of(account: "AccountRow") -> str | None:
    return f"{account.label}, bot" if account.bot else account.label


def _tell_if_cut(rows: int) -> None:
    if rows > _TABLE_ROWS:
        tell(f"These are the first {_TABLE_ROWS}; --json prints all.")

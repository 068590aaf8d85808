"""`thresher forget` and `compact`. Both free space, so neither waits at the floor of free disk."""

import click

from thresher.cli.common import Command, current_settings
from thresher.cli.labels import kind_option, remark
from thresher.cli.output import printable
from thresher.cli.unseeding import check_posted_links
from thresher.records.verdicts import Kind


@click.command(cls=Command)
@click.argument("id")
@kind_option
def forget(id: str, kind: Kind | None) -> None:
    """Erase what is held of a host or user."""
    from thresher.crawler.frontier.tables import erase_from_frontiers
    from thresher.ingest.migration import forget_unmigrated, migrate_now
    from thresher.kinds import KINDS
    from thresher.operations.forget import forget as forget_subject
    from thresher.operations.labels import identify_to_forget
    from thresher.operations.user_ids import is_account_address
    from thresher.view import open_view

    with open_view(current_settings(min_free_mb=0)) as view:
        subject = identify_to_forget(view, id, kind)
        if not subject.known and is_account_address(subject.id):
            migrate_now(view.settings)
            subject = identify_to_forget(view, id, kind)
        is_done = forget_subject(view, subject)
        if KINDS[subject.kind].has_domain:
            erase_from_frontiers(view.settings, subject.id)
        else:
            forget_unmigrated(view.settings.data, subject.id)
            check_posted_links(view.settings)
        click.echo(printable(f"Forgot {subject.kind} {subject.id}." + ("" if subject.known else " It had no verdict.")))
        remark(view, None if subject.known else subject, is_done=is_done)


@click.command(cls=Command)
def compact() -> None:
    """Apply retention now, and give free space back to the disk."""
    from thresher.log import open_log
    from thresher.operations.compact import compact as compact_data

    settings = current_settings(min_free_mb=0)
    with open_log(settings, create=False) as log:
        before, after = compact_data(log, settings, also_erase=lambda: check_posted_links(settings))
    click.echo(printable(f"{settings.data} took {before / 1e6:,.1f} MB, and now takes {after / 1e6:,.1f} MB."))

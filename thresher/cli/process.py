"""`thresher process`."""

from contextlib import suppress

import click

from thresher.cli.common import Command, current_settings
from thresher.cli.unseeding import checking_posted_links


@click.command(cls=Command)
@click.option(
    "--only",
    type=click.Choice(["router", "hosts", "users"]),
    multiple=True,
    help="Run only this processor; `users` finds campaigns too. May be repeated.",
)
@click.option("--drain", is_flag=True, help="Stop once no record waits.")
def process(only: tuple[str, ...], drain: bool) -> None:
    """Run the processors. On Kafka, start more of them to scale.

    They turn the inbox, pages and posts into verdicts, until Ctrl-C or SIGTERM.
    """
    from thresher.stream.jobs import JOBS
    from thresher.stream.runtime.worker import serve

    settings = current_settings()
    with suppress(KeyboardInterrupt), checking_posted_links(settings):
        serve(settings, [job for name, job in JOBS.items() if not only or name in only], drain=drain)

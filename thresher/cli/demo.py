"""`thresher demo`."""

import shlex

import click

from thresher.cli.campaigns import print_campaigns
from thresher.cli.common import Command, current_settings
from thresher.cli.crawl import live_progress, print_summary
from thresher.cli.output import print_table
from thresher.cli.verdicts import print_verdicts
from thresher.settings import Settings


@click.command(cls=Command)
def demo() -> None:
    """Crawl a made-up web and replay made-up posts.

    All of it happens on this machine. Unless a data directory is named, the outcome is kept in ./thresher-demo.
    """
    from thresher.demo import run, sites
    from thresher.view import open_view
    from thresher.view.verdicts import current

    settings = current_settings()
    if "data" not in click.get_current_context().meta.get("settings", {}) and settings.data == Settings().data:
        settings = current_settings(data=str(run.fresh_folder()))
    run.refuse_real_data(settings)
    _heading(f"Crawling {len(sites.HONEST_HOSTS)} honest sites and {len(sites.SPAM_HOSTS)} spam sites on loopback")
    with live_progress() as show:
        summary = run.crawl_web(settings, show)
    with open_view(settings) as view:
        print_verdicts(current(view, "host"))
    click.echo()
    print_summary(summary)

    _heading("Replaying posts")
    _show_users(settings, run.replay_posts(settings))

    _heading("Accounts that post alike")
    _show_campaigns(settings)

    _heading("Look around")
    for command in (f"explain {sites.SPAM_HOSTS[0]}", "campaigns", "trends --include-spam", "serve"):
        click.echo(f"thresher {command} --data {shlex.quote(str(settings.data))}")


def _show_users(settings: Settings, posts: int) -> None:
    from thresher.analysis.trends import rising
    from thresher.view import open_view
    from thresher.view.verdicts import counts, current

    with open_view(settings) as view:
        judged = ", ".join(f"{count} {label}" for label, count in counts(view)["user"].items())
        click.echo(f"{posts:,} posts. Users judged: {judged}. For example:\n")
        print_verdicts([*current(view, "user", "spam", 2), *current(view, "user", "normal", 2)])
        rows = [
            (title, ", ".join(trend.term for trend in rising(view, kind="user", top=3, include_spam=raw).trends))
            for title, raw in (("with the spam", True), ("without it", False))
        ]
    click.echo()
    print_table(("rising", "in the last hour"), rows)


def _show_campaigns(settings: Settings) -> None:
    from thresher.demo.posts import WEATHER_BOT
    from thresher.view import open_view
    from thresher.view.campaigns import largest
    from thresher.view.verdicts import verdict_of

    with open_view(settings) as view:
        print_campaigns([*largest(view, "spam"), *largest(view, "normal", limit=1)])
        newcomer = verdict_of(view, "user", "newcomer0")
        bot = verdict_of(view, "user", WEATHER_BOT)
    if newcomer and bot:  # on Kafka, a worker may have yet to judge them
        click.echo(f"\n{newcomer.id} has one post, and is {newcomer.label}: {newcomer.reasons[0]}.")
        click.echo(f"{bot.id} is a bot (automated: {bot.automated}) that does no harm, and is {bot.label}.")


def _heading(text: str) -> None:
    click.secho(f"\n{text}\n", bold=True)

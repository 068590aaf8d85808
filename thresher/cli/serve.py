"""`thresher serve`: the dashboard, the JSON API and metrics."""

import click

from thresher.cli.common import Command, current_settings


@click.command(cls=Command)
@click.option("--port", type=click.IntRange(0, 65535), default=8000, show_default=True, help="0 takes any free port.")
@click.option("--host", default="127.0.0.1", show_default=True, help="Any address but loopback needs a token.")
@click.option("--token", envvar="THRESHER_TOKEN", show_envvar=True, help="What every request for data must bear.")
def serve(port: int, host: str, token: str | None) -> None:
    """Serve the dashboard, the JSON API and metrics."""
    from thresher.web.server import serve

    def announce(place: str, url: str) -> None:
        click.echo(f"Serving {place} at {url} (Ctrl-C stops it)", err=True)

    serve(current_settings(), host, port, token, announce)

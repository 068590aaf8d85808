"""The command line: arguments in, one library call, text or JSON out.

Commands import the library inside their bodies, so that `--help` and the queries start at once.
"""

import importlib
import logging
import os
import sys
from typing import Any

import click

from thresher.cli.common import DATA_OPTIONS
from thresher.cli.output import printable
from thresher.errors import BadCall, ThresherError
from thresher.system.sqlite import plain_storage_errors
from thresher.system.stopping import stop_deadline

MODULES = {
    "demo": "demo",
    "crawl": "crawl",
    "check": "check",
    "ingest": "ingest",
    "process": "process",
    "verdicts": "verdicts",
    "explain": "verdicts",
    "campaigns": "campaigns",
    "accounts": "campaigns",
    "label": "labels",
    "block": "labels",
    "forget": "erasure",
    "compact": "erasure",
    "review": "review",
    "train": "models",
    "evaluate": "models",
    "model": "switching",
    "export": "export",
    "trends": "trends",
    "stories": "stories",
    "cascades": "cascades",
    "recommend": "recommend",
    "links": "links",
    "fetched": "crawl",
    "status": "status",
    "serve": "serve",
    "topics": "topics",
}


class _Commands(click.Group):
    """Loads a command's module only when it is asked for, and turns our errors into messages."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in MODULES:
            return None
        command: click.Command = getattr(importlib.import_module(f"thresher.cli.{MODULES[cmd_name]}"), cmd_name)
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with stop_deadline(), plain_storage_errors():
                return super().invoke(ctx)
        except BrokenPipeError:  # the reader has seen enough, as `head` does
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        except UnicodeEncodeError as error:
            raise click.UsageError(f"{error.object[:200]!a} is not valid text") from None
        except (ThresherError, OSError) as error:
            named = isinstance(error, OSError) and error.filename
            message = f"{error.filename}: {error.strerror}" if named else str(error)  # type: ignore[union-attr]
            click.echo("\n".join(map(printable, f"thresher: {message}".split("\n"))), err=True)
            ctx.exit(2 if isinstance(error, BadCall) else 1)


class _StandardError(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print(printable(record.getMessage()), file=sys.stderr, flush=True)


@click.group(
    cls=_Commands,
    commands=dict.fromkeys(MODULES),  # from these names click suggests one for a slip
    params=list(DATA_OPTIONS),
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="thresher")
def main() -> None:
    """Crawl the web and read microblogs, find the spam as it comes, and turn away from it."""
    logger = logging.getLogger("thresher")
    logger.handlers, logger.propagate = [_StandardError()], False
    logger.setLevel(logging.INFO)

"""What every command shares: `--data`, `--kafka`, and the settings that they lead to."""

from pathlib import Path
from typing import Any, get_args

import click

from thresher.cli.overwriting import refuse_overwriting
from thresher.errors import BadCall
from thresher.records.verdicts import Kind, Label
from thresher.settings import FILE, Settings
from thresher.text.durations import parse_duration


def _remember(ctx: click.Context, option: click.Parameter, value: str | None) -> None:
    if value is not None:
        ctx.meta.setdefault("settings", {})[option.name] = value


DATA_OPTIONS = (
    click.Option(
        ["--data"],
        metavar="DIR",
        help="The data directory.  [default: ./thresher-data]",
        expose_value=False,
        callback=_remember,
    ),
    click.Option(
        ["--kafka"],
        metavar="HOST:PORT",
        help="Keep the topics on this Kafka broker.",
        expose_value=False,
        callback=_remember,
    ),
)


class _Duration(click.ParamType[float]):
    name = "duration"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        try:
            return parse_duration(str(value))
        except BadCall as error:
            self.fail(str(error), param, ctx)


class _RereadFile(click.Path):
    """A file that is read more than once. A pipe would seem empty the second time."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if value == "-" or not Path(super().convert(value, param, ctx)).is_file():  # type: ignore[arg-type]
            self.fail("it is read more than once, so give a file and not a pipe", param, ctx)
        return Path(value)


DURATION = _Duration()
KIND, LABEL = click.Choice(get_args(Kind)), click.Choice(get_args(Label))
REREAD_FILE = _RereadFile(exists=True, dir_okay=False)
INPUT_FILE = click.Path(exists=True, dir_okay=False, allow_dash=True, path_type=Path)
FILE_OR_NAME = click.Path(readable=False)  # an input that may also be a word, such as a date or `default`
OUTPUT_FILE = click.Path(dir_okay=False, writable=True, path_type=Path)
json_option = click.option("--json", "as_json", is_flag=True, help="Print every row, as JSON Lines.")


class Command(click.Command):
    """A command that takes `--data` and `--kafka` anywhere among its own arguments, and overwrites no input."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.params += DATA_OPTIONS

    def invoke(self, ctx: click.Context) -> Any:
        outputs = []
        inputs = [FILE]
        for param in self.params:
            if param.type is OUTPUT_FILE:
                outputs += _paths_given(ctx, param)
            elif isinstance(param.type, click.Path):
                inputs += _paths_given(ctx, param)
        for output in outputs:
            refuse_overwriting(output, inputs, current_settings().data)
        return super().invoke(ctx)


def _paths_given(ctx: click.Context, param: click.Parameter) -> list[Path]:
    value = ctx.params.get(param.name or "")
    values = value if isinstance(value, tuple) else [value]
    return [Path(each) for each in values if each]


class QueryCommand(Command):
    """A command that takes a query, in which a `-word` reads as an option unless the query is quoted."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, args)
        except click.NoSuchOption as error:
            if error.option_name.startswith("--"):
                raise
            hint = "To leave out a word, put the whole query in quotes, as in 'storm -snow', or write NOT snow."
            raise click.UsageError(f"{error.format_message()} {hint}", ctx) from None


class Group(Command, click.Group):
    command_class = Command


def current_settings(**options: Any) -> Settings:
    """The settings of the running command, with those of its own options that are settings too."""
    return Settings.load(**click.get_current_context().meta.get("settings", {}), **options)

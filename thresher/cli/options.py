"""The options that name a plot or a model to write. Each is checked before any long work."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from thresher.cli.common import OUTPUT_FILE
from thresher.errors import BadCall

_PLOT_SUFFIXES = (".png", ".svg", ".pdf")


def _in_a_folder(ctx: click.Context, option: click.Parameter, path: Path | None) -> Path | None:
    if path and not path.parent.is_dir():
        raise BadCall(f"{path}: there is no folder {path.parent}")
    return path


def _fit_for_a_plot(ctx: click.Context, option: click.Parameter, path: Path | None) -> Path | None:
    if path and path.suffix.lower() not in _PLOT_SUFFIXES:
        raise BadCall(f"{path}: a plot's name must end in {', '.join(_PLOT_SUFFIXES)}")
    return _in_a_folder(ctx, option, path)


def plot_option(what: str) -> Callable[[Any], Any]:
    return click.option("--plot", type=OUTPUT_FILE, callback=_fit_for_a_plot, help=f"Draw {what}: .png, .svg or .pdf.")


model_out_option = click.option(
    "--out", type=OUTPUT_FILE, required=True, metavar="MODEL", callback=_in_a_folder, help="The model file to write."
)

"""What the commands of the network analyses share."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from thresher.cli.common import OUTPUT_FILE


@contextmanager
def uncollected() -> Iterator[None]:
    """An analysis makes millions of small objects and few cycles. Looking for cycles would be 40% of its time."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def _checked(ctx: click.Context, option: click.Parameter, path: Path | None) -> Path | None:
    if path:
        from thresher.classifiers.plots import check_path

        check_path(path)
    return path


plot_option = click.option("--plot", type=OUTPUT_FILE, callback=_checked, help="Draw it, in a .png, .svg or .pdf.")

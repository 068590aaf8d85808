"""The `--plot` option of the network analyses."""

from pathlib import Path

import click

from thresher.cli.common import OUTPUT_FILE


def _checked(ctx: click.Context, option: click.Parameter, path: Path | None) -> Path | None:
    if path:
        from thresher.classifiers.plots import check_path

        check_path(path)
    return path


plot_option = click.option("--plot", type=OUTPUT_FILE, callback=_checked, help="Draw it, in a .png, .svg or .pdf.")

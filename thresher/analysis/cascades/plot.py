"""A picture of forecasts."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from thresher.analysis.cascades.forecast import COVERAGE, Forecast
from thresher.analysis.cascades.trees import Cascade
from thresher.classifiers.plots import figure, logarithmic

_CURVES = 6
_POINTS = 2000


def plot_forecasts(path: Path, cascades: Sequence[Cascade], forecasts: Sequence[Forecast], observe: float) -> None:
    """How some cascades grew towards their forecasts, and every forecast against the size so far."""
    order = sorted(range(len(forecasts)), key=lambda at: -forecasts[at].size)
    ranked = [(cascades[at], forecasts[at]) for at in order]
    with figure(path, 2) as (curves, points):
        spread = np.geomspace(1, len(ranked), _CURVES).round().astype(int) - 1 if ranked else []
        _draw_growth(curves, [ranked[at] for at in sorted(set(spread))], observe)
        shown = [each for _, each in ranked[:: len(ranked) // _POINTS + 1]]
        points.scatter([each.so_far for each in shown], [each.size for each in shown], s=10, alpha=0.5, linewidths=0)
        ends = [min((each.so_far for each in shown), default=1), max((each.size for each in shown), default=2)]
        points.plot(ends, ends, ":", color="grey")
        points.set(title="Forecasts", xlabel="size so far", ylabel="final size expected")
        logarithmic(points)


def _draw_growth(panel: Any, shown: list[tuple[Cascade, Forecast]], observe: float) -> None:
    end = max([observe, *(minutes for cascade, _ in shown for minutes, _, _ in cascade.reposts[-1:])])
    for number, (cascade, each) in enumerate(shown, 1):
        times = np.maximum([0, *(minutes for minutes, _, _ in cascade.reposts)], observe / 100)
        (line,) = panel.step(times, range(1, cascade.size + 1), where="post", label=cascade.id[:20])
        interval = [[each.size - each.low], [(each.high or each.size) - each.size]]
        panel.errorbar([end * 1.4**number], [each.size], interval, fmt="o", color=line.get_color(), markersize=4)
    panel.axvline(observe, linestyle=":", color="grey")
    title = f"Growth, and the forecast's {COVERAGE:.0%} interval"
    panel.set(title=title, xlabel="minutes", ylabel="size")
    logarithmic(panel)

"""What all figures share. They are drawn straight to a file, and need no display."""

import logging
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from thresher.classifiers.metrics import Estimate, share

logger = logging.getLogger(__name__)

_BINS = 5
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,
    "svg.fonttype": "none",  # text stays text, so the viewer's fonts draw any script
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "grid.alpha": 0.25,
}


@contextmanager
def figure(path: Path, panels: int = 1) -> Iterator[list[Any]]:
    """A row of matplotlib axes, saved on leaving. Labelled lines get a legend, and no text is read as TeX."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    with rc_context(_STYLE):
        sheet = Figure(figsize=(4.8 * panels, 4.2), layout="constrained")
        axes = list(sheet.subplots(1, panels, squeeze=False)[0])
        yield axes
        for panel in axes:
            if panel.get_legend_handles_labels()[0]:
                panel.legend(frameon=False, fontsize="small")
        with warnings.catch_warnings(record=True, action="always") as caught:
            sheet.savefig(path, dpi=130)
    if path.suffix.lower() != ".svg" and any("missing from font" in str(each.message) for each in caught):
        logger.warning("%s has boxes for characters that its font lacks; an .svg file shows them all.", path)


def logarithmic(panel: Any, axes: str = "xy") -> None:
    """Logarithmic axes with plain numbers. Matplotlib's own labels for them are TeX, which `figure` does not read."""
    from matplotlib.ticker import EngFormatter, LogLocator, NullFormatter

    for name in axes:
        panel.set(**{f"{name}scale": "log"})
        axis = getattr(panel, f"{name}axis")
        low, high = axis.get_view_interval()
        axis.set_major_locator(LogLocator(subs=(1,) if high > 100 * low else (1, 2, 5)))
        large = EngFormatter(sep="")
        axis.set_major_formatter(lambda value, _, large=large: large(value) if value >= 1 else f"{value:g}")
        axis.set_minor_formatter(NullFormatter())


def draw_roc(panel: Any, is_spam: ArrayLike, scores: Mapping[str, ArrayLike]) -> None:
    from sklearn.metrics import roc_curve

    for name, values in scores.items():
        panel.plot(*roc_curve(is_spam, values)[:2], label=name)
    panel.set(title="ROC", xlabel="share of normal called spam", ylabel="share of spam found")


def draw_calibration(panel: Any, is_spam: ArrayLike, probabilities: ArrayLike) -> None:
    spam = np.asarray(is_spam, bool)
    predicted = np.asarray(probabilities, float)
    bins = np.minimum(predicted * _BINS, _BINS - 1).astype(int)
    filled = [bins == number for number in np.unique(bins)]
    panel.plot([0, 1], [0, 1], ":", color="grey")
    draw_estimates(panel, [predicted[rows].mean() for rows in filled], [share(spam[rows]) for rows in filled])
    panel.set(title="Calibration", xlabel="probability given", ylabel="share that is spam")


def draw_estimates(panel: Any, xs: Sequence[float], estimates: Sequence[Estimate], label: str | None = None) -> None:
    """A line within the band of its intervals."""
    values, lows, highs = zip(*estimates, strict=True)
    (line,) = panel.plot(xs, values, "o-", label=label)
    panel.fill_between(xs, lows, highs, color=line.get_color(), alpha=0.15, linewidth=0)

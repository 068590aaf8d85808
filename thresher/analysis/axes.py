"""Logarithmic axes with plain numbers: our figures read no TeX, which matplotlib's own labels are written in."""

from typing import Any


def logarithmic(panel: Any, axes: str = "xy") -> None:
    from matplotlib.ticker import EngFormatter, LogLocator, NullFormatter

    for name in axes:
        panel.set(**{f"{name}scale": "log"})
        axis = getattr(panel, f"{name}axis")
        low, high = axis.get_view_interval()
        axis.set_major_locator(LogLocator(subs=(1,) if high > 100 * low else (1, 2, 5)))
        large = EngFormatter(sep="")
        axis.set_major_formatter(lambda value, _, large=large: large(value) if value >= 1 else f"{value:g}")
        axis.set_minor_formatter(NullFormatter())

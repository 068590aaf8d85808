"""A drawing of a story."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from thresher.analysis.stories.rank import StoryPage
from thresher.analysis.stories.snapshots import words_of
from thresher.classifiers.plots import figure

_LINES = {"kept": ("silver", "-"), "added": ("tab:blue", "-"), "removed": ("tab:red", "--")}
_LABEL_LENGTH = 28


def plot_story(path: Path, query: str, pages: Sequence[StoryPage]) -> None:
    """The pages round a circle, clockwise from the best. Area shows score and colour shows change."""
    angles = np.pi / 2 - 2 * np.pi * (np.arange(len(pages)) + 0.5) / max(len(pages), 1)
    places = {each.page: np.array([np.cos(angle), np.sin(angle)]) for each, angle in zip(pages, angles, strict=True)}
    with figure(path) as (panel,):
        panel.figure.set_size_inches(9.5, 6)
        panel.set(title=f"What changed around “{query}”", xlim=(-2.1, 2.1), ylim=(-1.25, 1.25), aspect="equal")
        panel.set_axis_off()
        _draw_links(panel, pages, places)
        for rank, each in enumerate(pages, 1):
            x, y = places[each.page] * 1.12
            panel.text(x, y, f"{rank}. {_label(each)}", ha="left" if x > 0 else "right", va="center", fontsize=9)
        if pages:
            areas = [40 + 460 * each.score / pages[0].score for each in pages]
            colours = {"c": [each.change for each in pages], "cmap": "YlOrBr", "vmin": 0, "edgecolors": "dimgrey"}
            dots = panel.scatter(*np.transpose(list(places.values())), areas, zorder=4, **colours)
            panel.figure.colorbar(dots, label="change", shrink=0.5)


def _draw_links(panel: Any, pages: Sequence[StoryPage], places: dict[str, Any]) -> None:
    for status, (colour, style) in _LINES.items():
        panel.plot([], [], style, color=colour, label=f"link {status}")
        arrow = {"arrowstyle": "-|>", "color": colour, "linestyle": style, "shrinkA": 9, "shrinkB": 11, "lw": 0.8}
        for each in pages:
            for target in (target for target, its in each.links.items() if its == status):
                bent = arrow | {"connectionstyle": "arc3,rad=0.06"}
                panel.annotate("", places[target], places[each.page], arrowprops=bent)


def _label(page: StoryPage) -> str:
    name = "".join(filter(str.isprintable, page.title or words_of(page.page)))
    return name if len(name) <= _LABEL_LENGTH else name[: _LABEL_LENGTH - 1] + "…"

"""The held-out figures that `train` prints after fine-tuning."""

import logging
from collections.abc import Sequence
from typing import TYPE_CHECKING

from thresher.cli.output import print_json, print_table

if TYPE_CHECKING:
    from thresher.classifiers.hosts.training.fine_tuning import TuningResult

logger = logging.getLogger(__name__)


def print_results(results: Sequence["TuningResult"], *, as_json: bool, of: str = "Hosts") -> None:
    for result in results:
        members = result.truth.sum()
        others = len(result.truth) - members
        logger.info("%s labelled %s: %d. Labelled otherwise: %d.", of, result.name, members, others)
    figures = [figure for result in results for figure in result.figures()]
    if as_json:
        print_json(
            {"measure": measure, "before": before and before._asdict(), "after": after._asdict()}
            for measure, before, after in figures
        )
    elif figures:
        print_table(["held out, with 95% intervals", "before", "after"], figures)
    if any(result.is_worse for result in results):
        logger.warning("On labels that it had not seen, the new model made more mistakes than the old.")

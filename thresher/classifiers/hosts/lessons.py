"""Lessons: what people's labels add to a host model's log likelihood ratio. The model under them stays as it was."""

from thresher.classifiers.files import ModelFile
from thresher.classifiers.hosts.linear import Panel, panels_in, with_panels
from thresher.records.verdicts import Label
from thresher.state.arrays import Arrays
from thresher.state.hosts import HostAggregate

KIND = "lesson"  # of their panels in a model file
_WORTH_SAYING = 1.0  # a shift that about trebles the odds


class Lessons:
    """Each is a panel with one head, named after the data whose labels it was learnt from."""

    def __init__(self, arrays: Arrays) -> None:
        self.panels = panels_in(arrays, KIND)

    def shift(self, host: HostAggregate) -> float:
        return sum(float(scores[0]) for panel in self.panels for scores in panel.scores(host).values())


def reasons_for(shift: float, label: Label) -> list[str]:
    """
    >>> reasons_for(2.5, "spam"), reasons_for(2.5, "normal")
    (['it is like hosts that a person labelled spam'], [])
    """
    side = "spam" if shift > 0 else "normal"
    is_telling = abs(shift) > _WORTH_SAYING and label in (side, "unsure")
    return [f"it is like hosts that a person labelled {side}"] if is_telling else []


def with_lesson(file: ModelFile, source: str, lesson: Panel | None) -> ModelFile:
    """A model with a lesson, or none, in place of what it had learnt from that source. So no label counts twice."""
    panels = [panel for panel in Lessons(file.arrays).panels if source not in panel.heads]
    return ModelFile(file.kind, file.header, with_panels(file.arrays, KIND, [*panels, lesson] if lesson else panels))

"""A host's genre, topic and quality, and the further classes that a user has trained."""

import numpy as np

from thresher.classifiers.files import ModelFile
from thresher.classifiers.hosts.linear import Panel, panels_in, with_panels
from thresher.classifiers.model import probability
from thresher.classifiers.names import default_path
from thresher.state.arrays import Arrays
from thresher.state.hosts import HostAggregate

KIND = "trait"  # of their panels in a model file
GENRE, TOPIC, QUALITY = "genre", "topic", "quality"
SHIPPED = default_path("host").with_name("traits.npz")


class Traits:
    """The heads `genre` and `topic` each choose a name. Any other gives a probability: `quality`, or a class."""

    def __init__(self, arrays: Arrays) -> None:
        self.panels = panels_in(arrays, KIND)

    @property
    def names(self) -> list[str]:
        """All by which a host can be preferred."""
        return [name for panel in self.panels for head in panel.heads.values() for name in head.names.tolist()]

    def of(self, host: HostAggregate) -> dict[str, str | float | dict[str, float]]:
        """The fields of a verdict."""
        traits: dict[str, str | float | dict[str, float]] = {}
        classes: dict[str, float] = {}
        for panel in self.panels:
            for name, scores in panel.scores(host).items():
                if name in (GENRE, TOPIC):
                    traits[name] = str(panel.heads[name].names[np.argmax(scores)])
                else:
                    (traits if name == QUALITY else classes)[name] = round(probability(float(scores[0]), 0.5), 3)
        return traits | {"classes": classes} if classes else traits


def with_traits(file: ModelFile, panels: list[Panel]) -> ModelFile:
    return ModelFile(file.kind, file.header, with_panels(file.arrays, KIND, panels))


def with_classes(file: ModelFile, classes: Panel) -> ModelFile:
    """A model with further classes, in place of any that it had by the same names."""
    panels = [
        Panel(vocabulary, kept)
        for vocabulary, heads in Traits(file.arrays).panels
        if (kept := {name: head for name, head in heads.items() if name not in classes.heads})
    ]
    return with_traits(file, [*panels, classes])


def with_default_traits(file: ModelFile) -> ModelFile:
    """A newly trained model, with the genre, topic and quality that come in the package."""
    return with_traits(file, Traits(ModelFile.load(SHIPPED).arrays).panels)

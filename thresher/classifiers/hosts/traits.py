"""A host's genre, topic and quality, and the further classes that a user has trained."""

import numpy as np

from thresher.classifiers.files import ModelFile
from thresher.classifiers.hosts.linear import MultiHead, models_in, with_models
from thresher.classifiers.model import probability
from thresher.classifiers.names import default_path
from thresher.state.arrays import Arrays
from thresher.state.hosts import HostAggregate

KIND = "trait"  # the prefix of their arrays in a model file
GENRE = "genre"
TOPIC = "topic"
QUALITY = "quality"
SHIPPED = default_path("host").with_name("traits.npz")


class Traits:
    """The heads `genre` and `topic` each choose a name. Any other gives a probability: `quality`, or a class."""

    def __init__(self, arrays: Arrays) -> None:
        self.models = models_in(arrays, KIND)

    @property
    def names(self) -> list[str]:
        """Every name that `--prefer` accepts."""
        return [name for model in self.models for head in model.heads.values() for name in head.names.tolist()]

    def of(self, host: HostAggregate) -> dict[str, str | float | dict[str, float]]:
        """The fields of a verdict."""
        traits: dict[str, str | float | dict[str, float]] = {}
        classes: dict[str, float] = {}
        for model in self.models:
            for name, scores in model.scores(host).items():
                if name in (GENRE, TOPIC):
                    traits[name] = str(model.heads[name].names[np.argmax(scores)])
                    continue
                score = round(probability(float(scores[0]), 0.5), 3)
                if name == QUALITY:
                    traits[name] = score
                else:
                    classes[name] = score
        return traits | {"classes": classes} if classes else traits


def with_traits(file: ModelFile, models: list[MultiHead]) -> ModelFile:
    return ModelFile(file.kind, file.header, with_models(file.arrays, KIND, models))


def with_classes(file: ModelFile, classes: MultiHead) -> ModelFile:
    """A model with further classes, in place of any that it had by the same names."""
    models = []
    for model in Traits(file.arrays).models:
        kept = {name: head for name, head in model.heads.items() if name not in classes.heads}
        if kept:
            models.append(MultiHead(model.vocabulary, kept))
    return with_traits(file, [*models, classes])


def with_default_traits(file: ModelFile) -> ModelFile:
    """A newly trained model, with the genre, topic and quality that come in the package."""
    return with_traits(file, Traits(ModelFile.load(SHIPPED).arrays).models)

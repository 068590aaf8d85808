"""Residual models: corrections to a host model's log likelihood ratio, learnt from manual labels.

The model under them stays as it was.
"""

from thresher.classifiers.files import ModelFile
from thresher.classifiers.hosts.linear import MultiHead, models_in, with_models
from thresher.records.verdicts import Label
from thresher.state.arrays import Arrays
from thresher.state.hosts import HostAggregate

KIND = "lesson"  # the prefix of their arrays in a model file
_NOTABLE_SHIFT = 1.0  # a shift that about trebles the odds


class ResidualModels:
    """Each has one head, named after the data whose labels it was learnt from."""

    def __init__(self, arrays: Arrays) -> None:
        self.models = models_in(arrays, KIND)

    def shift(self, host: HostAggregate) -> float:
        return sum(float(score) for model in self.models for (score,) in model.scores(host).values())


def reasons_for(shift: float, label: Label) -> list[str]:
    """
    >>> reasons_for(2.5, "spam"), reasons_for(2.5, "normal")
    (['it is like hosts that a person labelled spam'], [])
    """
    side = "spam" if shift > 0 else "normal"
    is_notable = abs(shift) > _NOTABLE_SHIFT and label in (side, "unsure")
    return [f"it is like hosts that a person labelled {side}"] if is_notable else []


def with_residual(file: ModelFile, source: str, residual: MultiHead | None) -> ModelFile:
    """Replace or remove the residual model that was learnt from a source, so that no label counts twice."""
    models = [model for model in ResidualModels(file.arrays).models if source not in model.heads]
    if residual:
        models.append(residual)
    return ModelFile(file.kind, file.header, with_models(file.arrays, KIND, models))

"""Model files that differ from the default in a known way."""

from thresher.classifiers.files import ModelFile
from thresher.classifiers.names import default_path


def default(kind="host"):
    return ModelFile.load(default_path(kind))


def contrary():
    """The default host model, with spam and normal the other way round."""
    file = default()
    blends = [[weights, [-number for number in calibration]] for weights, calibration in file.header["blends"]]
    return ModelFile("host", file.header | {"blends": blends}, file.arrays)

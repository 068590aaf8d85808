"""Model files that differ from the default in a known way."""

import math

from thresher.classifiers.calibration import Calibration
from thresher.classifiers.files import ModelFile
from thresher.classifiers.names import default_path


def default(kind="host"):
    return ModelFile.load(default_path(kind))


def contrary():
    """The default host model, with spam and normal the other way round."""
    file = default()
    blends = [[weights, [-number for number in calibration]] for weights, calibration in file.header["blends"]]
    for _, calibration in blends:
        calibration[Calibration._fields.index("offset")] += 2 * math.log(9)  # mirrored about a score of one half
    return ModelFile("host", file.header | {"blends": blends}, file.arrays)

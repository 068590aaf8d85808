"""Where the default models lie, and what a model is called."""

import hashlib
from pathlib import Path

from thresher.records.verdicts import Kind


def default_path(kind: Kind) -> Path:
    """The model that ships in the package."""
    return Path(__file__).with_name("models") / f"{kind}s.npz"


def model_id(kind: Kind, data: bytes) -> str:
    """The name by which verdicts cite a model file."""
    return f"{kind}s-{hashlib.sha256(data).hexdigest()[:12]}"

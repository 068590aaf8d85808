"""Model files: a zip of numpy arrays and one JSON header. Nothing in one is ever unpickled."""

import io
import json
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from thresher.classifiers.names import default_path
from thresher.errors import ThresherError
from thresher.files.writing import whole_file
from thresher.records.verdicts import Kind
from thresher.state.arrays import Arrays

FORMAT = 1
MAX_UNPACKED_BYTES = 1 << 30


@dataclass(frozen=True)
class ModelFile:
    kind: Kind
    header: dict[str, Any]
    arrays: Arrays

    def to_bytes(self) -> bytes:
        header = json.dumps({"format": FORMAT, "kind": self.kind, "header": self.header}).encode()
        packed = io.BytesIO()
        np.savez_compressed(packed, allow_pickle=False, model=np.frombuffer(header, np.uint8), **self.arrays)
        return packed.getvalue()

    def save(self, path: Path) -> None:
        with whole_file(path, compress=False) as file:
            file.write(self.to_bytes())

    @classmethod
    def from_bytes(cls, data: bytes, name: str) -> "ModelFile":
        try:
            entries = zipfile.ZipFile(io.BytesIO(data)).infolist()
            if sum(entry.file_size for entry in entries) > MAX_UNPACKED_BYTES:
                raise ThresherError(f"{name} unpacks to more than the limit of 1 GiB")
            arrays = dict(np.load(io.BytesIO(data), allow_pickle=False))
            about = json.loads(arrays.pop("model").tobytes())
            if about["format"] != FORMAT:
                raise ThresherError(f"{name} has model format {about['format']}; this thresher reads {FORMAT}")
            return cls(about["kind"], about["header"], arrays)
        except (zipfile.BadZipFile, zlib.error, ValueError, KeyError) as error:
            raise ThresherError(f"{name} is not a thresher model: {error}") from error

    @classmethod
    def load(cls, path: Path) -> "ModelFile":
        return cls.from_bytes(path.read_bytes(), str(path))

    @classmethod
    def named(cls, name: str | Path, kind: Kind) -> "ModelFile":
        """The model in a file or, for `default`, the one in the package. It must be of that kind."""
        file = cls.load(default_path(kind) if name == "default" else Path(name))
        if file.kind != kind:
            raise ThresherError(f"{name} is a model of {file.kind}s, not of {kind}s")
        return file

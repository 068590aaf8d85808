import shutil
import subprocess
import sys
from pathlib import Path

import thresher

PACKAGE = Path(thresher.__file__).parent
HASHES = """
from thresher.text import keywords, terms
print(terms.tokenise(["heron"]).hashes[0], keywords.term_hash("heron"))
"""
PEAKS = """
import sys
import numpy as np
from thresher.system.kernels import kernel

@kernel
def peak(values):
    return np.argmax(values)

print(peak(np.arange(3)), "scipy.linalg" in sys.modules)
"""


def hashes():
    """Of the copy of the package in this folder."""
    return subprocess.run([sys.executable, "-c", HASHES], check=True, capture_output=True).stdout.split()


def compiled_files():
    return {path: path.stat().st_mtime_ns for path in Path("thresher").rglob("*.nbc")}


def test_a_kernel_is_compiled_again_after_an_edit_to_a_file_that_it_imports_and_not_otherwise():
    shutil.copytree(PACKAGE, "thresher", ignore=shutil.ignore_patterns("__pycache__", "models"))
    before = hashes()
    compiled = compiled_files()
    assert compiled
    assert hashes() == before
    assert compiled_files() == compiled

    keywords = Path("thresher/text/keywords.py")
    keywords.write_text(keywords.read_text() + "\nFNV_START = 12345\n")
    from_kernel, from_python = hashes()
    assert from_kernel == from_python != before[0]


def test_no_kernel_uses_numbas_own_cache():
    users = [path.name for path in PACKAGE.rglob("*.py") if "cache=True" in path.read_text()]
    assert users == ["kernels.py"]


def test_a_cached_kernel_that_uses_numpy_runs_without_loading_scipys_algebra():
    Path("peaks.py").write_text(PEAKS)
    compiling, loading = (subprocess.check_output([sys.executable, "peaks.py"], text=True) for _ in range(2))
    assert compiling.split()[0] == "2"
    assert loading.split() == ["2", "False"]


def test_the_user_is_told_once_that_kernels_are_compiled_and_not_when_they_are_cached():
    script = "import logging; logging.basicConfig(level=logging.INFO)\n" + PEAKS + "peak(np.arange(3.0))"
    Path("peaks.py").write_text(script)
    runs = (subprocess.run([sys.executable, "peaks.py"], text=True, capture_output=True, check=True) for _ in range(2))
    assert [run.stderr.count("Compiling") for run in runs] == [1, 0]

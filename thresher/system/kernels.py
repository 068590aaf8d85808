"""numba kernels whose compiled code is cached on disk, and never outlives the source that it was compiled from.

numba compiles the functions and constants that a kernel imports into it, but checks only the kernel's own file for
changes. So the cache's key here also holds a digest of every thresher module that the file imports, however indirectly.
"""

import hashlib
import logging
import re
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar, overload

from numba import njit
from numba.core.caching import CompileResultCacheImpl, FunctionCache
from numba.core.runtime.nrt import rtsys

logger = logging.getLogger(__name__)

Function = TypeVar("Function", bound=Callable[..., Any])

_ROOT = Path(__file__).parents[2]
_IMPORT = re.compile(r"^from (thresher[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


@overload
def kernel(function: Function, /) -> Function: ...
@overload
def kernel(**options: Any) -> Callable[[Function], Function]: ...
def kernel(function: Any = None, /, **options: Any) -> Any:
    """A decorator like `njit(cache=True, nogil=True)`. It takes the further options of `njit`."""
    if function is None:
        return partial(kernel, **options)
    compiled: Any = njit(nogil=True, **options)(function)
    compiled._cache = _SourceCache(function)  # what `cache=True` does, with our class
    return compiled


# For a kernel's helper that makes no array. Counting references to its arguments would take half of the time.
inlined = kernel(forceinline=True, _nrt=False)


class _CacheFormat(CompileResultCacheImpl):
    def reduce(self, compiled: Any) -> tuple[Any, ...]:
        """Without references to the modules that implement numpy's functions, which compiled code does not need.

        Loading would import each of them, and with them SciPy, which takes 0.15 s.
        """
        *parts, environments = super().reduce(compiled)
        needed = tuple(each for each in environments if not each.globals["__name__"].startswith("numba.np."))
        return (*parts, needed)


class _SourceCache(FunctionCache):
    _impl_class = _CacheFormat

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        """Compiled code needs only numba's runtime. Its own cache loads the whole compiler first, which takes 0.2 s."""
        rtsys.initialize(target_context)
        compiled = self._load_overload(signature, target_context)
        if compiled is None:
            _announce_compiling()
        return compiled

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        source = Path(self._py_func.__code__.co_filename)
        return (*super()._index_key(signature, codegen), _digest_with_imports(source))


@cache
def _announce_compiling() -> None:
    """Once in each process."""
    logger.info("Compiling for this machine, which can take a minute. Each part is compiled once, at its first use.")


@cache
def _digest_with_imports(source: Path) -> bytes:
    found = {source}
    pending = [source]
    while pending:
        imported = _imports(pending.pop()) - found
        found |= imported
        pending += imported
    return hashlib.sha256("".join(map(_text, sorted(found))).encode()).digest()


@cache
def _imports(source: Path) -> set[Path]:
    """The files of thresher that a file imports at its top."""
    candidates = set()
    for module, names in _IMPORT.findall(_text(source)):
        path = _ROOT.joinpath(*module.split("."))
        candidates.add(path.with_suffix(".py"))
        if path.is_dir():
            candidates.add(path / "__init__.py")
            candidates.update(path / f"{name}.py" for name in re.findall(r"\w+", names))
    return set(filter(Path.is_file, candidates))


@cache
def _text(source: Path) -> str:
    return source.read_text("utf-8")

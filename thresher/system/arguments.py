"""Checking a public function's arguments against its annotations, so that a slip is named where it was made.

The check is as lenient as the functions are: a number of numpy is a number, and an array is a list.
"""

import inspect
import os
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from datetime import date, datetime
from functools import wraps
from itertools import islice
from numbers import Integral, Real
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, ParamSpec, TypeVar, Union, get_args, get_origin

from thresher.errors import BadCall

P = ParamSpec("P")
T = TypeVar("T")

_STANDING_IN: dict[type, type] = {int: Integral, float: Real, Path: os.PathLike, dict: Mapping}
_LISTS = (Collection, Sequence, list)
_CHECKED_ITEMS = 100  # of a list
_NOUNS = {
    NoneType: "None",
    bool: "True or False",
    int: "a whole number",
    float: "a number",
    str: "a string",
    bytes: "bytes",
    Path: "a path",
}


def checked(function: Callable[P, T]) -> Callable[P, T]:
    """The arguments are checked at the call, even those of a generator.

    >>> @checked
    ... def first(top: int | None = None) -> None: ...
    >>> first(top="3")
    Traceback (most recent call last):
    thresher.errors.BadCall: top must be a whole number or None; not '3'
    """
    signature = inspect.signature(function)

    @wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        for name, value in signature.bind(*args, **kwargs).arguments.items():
            hint = signature.parameters[name].annotation
            if hint is not inspect.Parameter.empty and not _fits(value, hint):
                given = "a table, so give one column or its rows" if _is_table(value) else f"{value!r:.80}"
                raise BadCall(f"{name} must be {_noun(hint, name)}; not {given}")
        return function(*args, **kwargs)

    return call


def _fits(value: object, hint: Any) -> bool:
    kind = get_origin(hint) or hint
    parts = get_args(hint)
    if kind in (Union, UnionType):
        return any(_fits(value, part) for part in parts)
    if kind is Literal:
        return isinstance(value, str) and value in parts
    if kind in (*_LISTS, tuple, Iterable):
        return not (isinstance(value, str | bytes) or _is_table(value)) and _holds(value, kind, parts)
    if kind is bool:
        return isinstance(value, Integral) or type(value).__name__ == "bool"  # numpy's is no Integral
    if kind is datetime:
        return isinstance(value, date) or type(value).__name__ == "datetime64"
    if getattr(kind, "_is_protocol", False):
        return all(hasattr(value, name) for name in vars(kind) if not name.startswith("_"))
    return isinstance(value, _STANDING_IN.get(kind, kind)) and not isinstance(value, bool)


def _is_table(value: object) -> bool:
    """A loop over a data frame gives its columns or their names, and not its rows."""
    return hasattr(value, "columns")


def _holds(value: object, kind: type, parts: tuple[Any, ...]) -> bool:
    """The items of an iterable are not looked at, since that would use them up."""
    if kind is Iterable:
        return isinstance(value, Iterable)
    if not isinstance(value, Collection):
        return False
    if kind is tuple:
        return len(value) == len(parts) and all(map(_fits, value, parts))
    can_be_indexed = kind is Collection or hasattr(value, "__getitem__")
    return can_be_indexed and all(_fits(item, parts[0]) for item in islice(value, _CHECKED_ITEMS))


def _noun(hint: Any, name: str) -> str:
    kind = get_origin(hint) or hint
    parts = get_args(hint)
    if kind in (Union, UnionType):
        return " or ".join(_noun(part, name) for part in parts)
    if kind is Literal:
        return f"one of {', '.join(parts)}"
    if kind is Iterable:
        return f"a list of {name}" if name.endswith("s") else "a list"
    if kind in _LISTS:
        return f"a list in which each is {_noun(parts[0], name)}"
    return _NOUNS.get(kind, f"a {kind.__name__}")

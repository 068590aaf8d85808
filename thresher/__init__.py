"""A crawler and microblog ingest that find spam as they go, and turn away from it.

The names here are the Python API (docs/api.md). They are loaded on first use, so that `import thresher` is instant.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from thresher.errors import BadCall, BadRecord, ThresherError

if TYPE_CHECKING:
    from thresher.api.queries import (
        accounts,
        campaign,
        campaigns,
        explain,
        open_data,
        pages,
        timeline,
        trends,
        verdicts,
    )
    from thresher.api.scoring import Score, score_host, score_page, score_user

__all__ = [
    "BadCall",
    "BadRecord",
    "Score",
    "ThresherError",
    "accounts",
    "campaign",
    "campaigns",
    "explain",
    "open_data",
    "pages",
    "score_host",
    "score_page",
    "score_user",
    "timeline",
    "trends",
    "verdicts",
]


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("thresher")
    if name not in __all__:
        raise AttributeError(f"module 'thresher' has no attribute {name!r}")
    module = "scoring" if name.lower().startswith("score") else "queries"
    return globals().setdefault(name, getattr(import_module(f"thresher.api.{module}"), name))


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})

"""Posts as X's own web pages load them, which the browser extension Zeeschuimer saves, and 4CAT passes on."""

from collections.abc import Iterator
from typing import Any

import msgspec

from thresher.errors import BadRecord
from thresher.ingest.formats.x.posts import Tweet, read_post
from thresher.records.public import Post, convert, decode_json

_FIELDS = msgspec.json.Decoder(dict[str, Any])


def read_capture(data: bytes) -> Iterator[Post]:
    fields = decode_json(data, _FIELDS)
    platform = str(fields.get("source_platform", "x.com"))
    if platform not in ("twitter.com", "x.com"):
        raise BadRecord(f"Zeeschuimer saved this from {platform[:80]}, and only its posts of X can be read")
    item = _within(fields, "data") if "source_platform" in fields else fields
    yield read_post(convert(_as_v1(item), Tweet), {}, {})


def _as_v1(item: dict[str, Any], *, is_reposted: bool = False) -> dict[str, Any]:
    """Under `legacy` lies most of a post of API v1.1. The rest has moved around it."""
    item = _within(item, "tweet") or item  # a post with a notice on it is wrapped once more
    legacy = _within(item, "legacy")
    if not legacy:
        raise BadRecord("the item holds no post")
    tweet = legacy | {"id_str": item.get("rest_id") or legacy.get("id_str"), "user": _account(item)}
    tweet["source"] = item.get("source") or legacy.get("source")
    if note := _within(item, "note_tweet", "note_tweet_results", "result"):
        tweet["note_tweet"] = {"text": note.get("text"), "entities": note.get("entity_set")}
    original = _within(legacy, "retweeted_status_result", "result")
    if not is_reposted and ("legacy" in original or "tweet" in original):
        tweet["retweeted_status"] = _as_v1(original, is_reposted=True)
    edits = _within(item, "edit_control", "edit_control_initial") or _within(item, "edit_control")
    return tweet | {"edit_history_tweet_ids": edits.get("edit_tweet_ids")}


def _account(item: dict[str, Any]) -> dict[str, Any]:
    user = _within(item, "core", "user_results", "result")
    fields = _within(item, "user") | _within(user, "legacy") | _within(user, "core") | _within(user, "privacy")
    return fields | {
        "id_str": user.get("rest_id") or _within(item, "legacy").get("user_id_str") or fields.get("id_str")
    }


def _within(fields: dict[str, Any], *keys: str) -> dict[str, Any]:
    """The object at a path, or an empty one."""
    for key in keys:
        inner = fields.get(key)
        fields = inner if isinstance(inner, dict) else {}
    return fields

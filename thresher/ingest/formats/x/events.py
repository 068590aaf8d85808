"""What X sends besides posts: compliance events, the results of compliance jobs, notices and errors."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from thresher.errors import BadRecord
from thresher.ingest.formats import ACCOUNT_EVENTS_OF_X, NOTICES_OF_X
from thresher.records.control import Forget, Withdraw
from thresher.records.fields import exact_id
from thresher.records.public import AnyId, Delete, convert


class _Subject(Struct):
    """A post or an account."""

    id: AnyId
    id_str: str | None = None
    user_id: AnyId | None = None
    user_id_str: str | None = None
    author_id: AnyId | None = None


def read_event(event: dict[str, Any]) -> Iterator[Delete | Forget]:
    """A job's result does not say whether its id is a post's or an account's, and gives a Delete with no user."""
    if name := next((name for name in ACCOUNT_EVENTS_OF_X if name in event), None):
        account = _subject(event[name])
        order = Forget if name == "user_delete" else Withdraw
        yield order(exact_id(account.id_str or account.id))
    elif "delete" in event or "drop" in event:
        yield _deletion(_subject(event.get("delete") or event.get("drop")))
    elif event.get("event_type") == "post.delete":
        yield _deletion(_subject(event.get("payload")))
    elif "action" in event and "id" in event:
        if event["action"] == "delete" and event.get("reason") != "scrub_geo":
            yield Delete("", exact_id(_subject(event).id))
        elif "scrub_geo" not in (event["action"], event.get("reason")):
            raise BadRecord("the action of a compliance job's result is not delete")
    elif event.get("errors") or "detail" in event:
        raise BadRecord(f"X sent an error: {_title(event)}")
    elif NOTICES_OF_X.isdisjoint(event) and "event_type" not in event:
        raise BadRecord("a post needs text and an author_id" if "id" in event else "a post needs an id")


def _subject(event: Any) -> _Subject:
    """Most events wrap it."""
    wrappers = [key for key in ("status", "tweet", "post", "user") if isinstance(event, dict) and key in event]
    return convert(event[wrappers[0]] if wrappers else event, _Subject)


def _deletion(post: _Subject) -> Delete:
    user = post.user_id_str or post.user_id or post.author_id
    if not user:
        raise BadRecord("a deletion needs the post and its author")
    return Delete(exact_id(user), exact_id(post.id_str or post.id))


def _title(event: dict[str, Any]) -> str:
    """An error's `detail` may name a user, so it stays in the record that is set aside."""
    errors = event.get("errors")
    error = errors[0] if isinstance(errors, list) and errors and isinstance(errors[0], dict) else event
    return str(error.get("title") or error.get("message") or "see the record")[:300]

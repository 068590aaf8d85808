"""`forget` writes straight to a processor's topic, and so overtakes what waits in the inbox.

So an order follows those records through the inbox, and has their key withdrawn once more when they are routed.
"""

from thresher.errors import BadRecord
from thresher.kinds import KINDS
from thresher.log import Log, Record, read_span
from thresher.records.control import Withdraw
from thresher.records.public import Follow, Page, decode_public
from thresher.records.topics import INBOX, Message
from thresher.records.verdicts import Kind
from thresher.state.erasures import handle_subject, subject_of
from thresher.stream.jobs import ROUTER
from thresher.stream.reject_subjects import may_name
from thresher.stream.router import control_message
from thresher.text.urls import host_named

_KEYS = {kind: f"\0withdraw {kind}".encode() for kind in KINDS}
_KINDS: dict[bytes | None, Kind] = {key: kind for kind, key in _KEYS.items()}


def orders_behind(log: Log, kind: Kind, id: str) -> list[Message]:
    """One for each partition of the inbox in which a record of this host or user waits."""
    batches = read_span(log, INBOX, log.committed(ROUTER.name, INBOX))
    partitions = {batch.partition for batch in batches if any(_is_of(record, kind, id) for record in batch.records)}
    return [Message(INBOX, id.encode(), _KEYS[kind], partition) for partition in sorted(partitions)]


def is_order(record: Record) -> bool:
    return record.key in _KINDS


def routed_order(record: Record) -> Message:
    id = (record.value or b"").decode(errors="replace")
    return control_message(_KINDS[record.key], id, Withdraw(id, at_once=True))


def _is_of(record: Record, kind: Kind, id: str) -> bool:
    try:
        public = decode_public(record.value or b"")
        if isinstance(public, Page):
            return kind == "host" and host_named(public.url) == id
    except BadRecord:
        return may_name(record.value or b"", {subject_of(id), handle_subject(id)})
    users = (public.user, public.follows) if isinstance(public, Follow) else (public.user,)
    return kind == "user" and id in users

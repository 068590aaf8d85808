"""An order to forget may wait for a worker, and until then the view still has the verdict."""

import msgspec

from thresher.kinds import KINDS
from thresher.log import behind, read_span
from thresher.records.control import Forget
from thresher.records.topics import partition_of
from thresher.records.verdicts import Kind
from thresher.view import View
from thresher.view.sources import was_forgotten


def is_being_forgotten(view: View, kind: Kind, id: str) -> bool:
    """By `forget` or by a file. A backlog is read only for a key that one of them has ever named."""
    log = view.log
    rules = KINDS[kind]
    partition = partition_of(rules.owner_of(id).encode(), log.partitions(rules.topic))
    starts = log.committed(rules.group, rules.topic)
    ends = {partition: log.ends(rules.topic).get(partition, 0)}
    if not behind(starts, ends) or not was_forgotten(view, kind, id):
        return False
    orders = {msgspec.msgpack.encode(Forget(id, at_once)) for at_once in (False, True)}
    batches = read_span(log, rules.topic, starts, ends)
    return any(record.value in orders for batch in batches for record in batch.records)

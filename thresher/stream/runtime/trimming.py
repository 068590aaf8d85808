"""How the text of a deleted post leaves Kafka within a day, though Kafka cannot change a record.

After a deletion, all the posts before it go, once they are half a day old and a checkpoint covers them. Where nothing
is deleted they stay for their retention. The inbox, which is only a way in, is always trimmed.
"""

import logging
import time
from collections.abc import Iterable, Sequence

from thresher.log import Positions, Record
from thresher.log.kafka import KafkaLog
from thresher.log.kafka.cluster import Forbidden
from thresher.log.kafka.plan import SAMPLED, SEGMENT_SECONDS
from thresher.records.posts import is_erasure
from thresher.records.topics import INBOX, POSTS, Topic
from thresher.state.store import Store
from thresher.text.durations import HOUR

logger = logging.getLogger(__name__)

KEPT_SECONDS = 12 * HOUR
_DELETED = b"\0deleted"  # in the store: when its partition last held a deletion


def note_deletions(store: Store, records: Sequence[Record]) -> None:
    if any(is_erasure(record.value) for record in records):
        store.put(_DELETED, b"%d" % time.time())


def trim(log: KafkaLog, topic: Topic, checkpointed: Positions, stores: Iterable[Store]) -> None:
    """For a worker to call every hour, with the partitions that it owns."""
    if not checkpointed or topic not in (INBOX, POSTS):
        return
    before, rolled = time.time() - KEPT_SECONDS, [topic]
    if topic == POSTS:
        deleted = max((int(store.get(_DELETED) or 0) for store in stores), default=0)
        before = min(before, deleted + SEGMENT_SECONDS + 2 * HOUR)  # the rest of the post's segment has to go too
        rolled += SAMPLED
    count = log.partitions(topic)
    log.roll([(each, part) for each in rolled for part in range(log.partitions(each)) if part % count in checkpointed])
    try:
        log.trim(topic, {partition: at for partition, at in checkpointed.items() if at}, before)
    except Forbidden as error:
        logger.warning("Deleted posts stay in %s until their retention ends. %s.", topic.name, error)

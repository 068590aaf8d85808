"""A member of a consumer group. Kafka decides who owns a partition, and refuses the commits of anyone else.

One client belongs to the group and fetches nothing; a reader fetches what is owned. So a rebalance can be served in
the middle of a commit, and no record of a lost partition is ever among those of a later poll.

Every transaction carries the positions of all the owned partitions. That is what Kafka fences, and what the next owner
waits for before it starts. Kafka forgets the positions of a group that stays away for a week, so a transaction that
writes anything also writes those that have moved to the `positions` topic.
"""

import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress

from confluent_kafka import OFFSET_END, Consumer, TopicPartition

from thresher.log import BATCH_RECORDS, Batch, Fenced, Log, Positions, read_span
from thresher.log.kafka.cluster import Cluster, briefly
from thresher.log.kafka.offsets import committed
from thresher.log.kafka.plan import POSITIONS
from thresher.log.kafka.reader import KafkaReader
from thresher.log.kafka.writer import Failed, Move, Writer
from thresher.records.topics import Message, Topic

_ATTEMPTS = 3  # a rebalance refuses the commits even of members that keep their partitions
_LEASE = 0.5  # the share of a session for which a commit proves that we are a member
_POLL_SECONDS = 0.05
_ASK_SECONDS = 1


class KafkaMember:
    def __init__(self, log: Log, cluster: Cluster, writer: Writer, group: str, topic: Topic) -> None:
        self._log = log
        self._cluster = cluster
        self._writer = writer
        self._group_name = group
        self._topic = topic
        self._name = cluster.name(topic)
        self._assigned: set[int] = set()  # by the group
        self._committed: dict[int, int] = {}  # of those that have been taken up
        self._copied: dict[int, int] = {}  # to the `positions` topic, by this member
        self._read: dict[int, int] = {}
        self._reader: KafkaReader | None = None
        self._ask_after = 0.0  # when to ask again for the positions of newly assigned partitions
        self._lost = False  # whether a partition was lost since the last poll began
        self._member_id: str | None = None
        session = int(cluster.options["session.timeout.ms"])
        self._lease = session / 1000 * _LEASE
        self._proved = 0.0  # when the last successful commit began
        self._created = time.monotonic()
        needs = {
            "group.id": group,
            "group.protocol": "classic",
            "partition.assignment.strategy": "cooperative-sticky",
            "heartbeat.interval.ms": min(500, session // 10),
            "enable.auto.commit": False,
        }
        self._group = cluster.client(Consumer, needs)
        self._group.subscribe([self._name], on_assign=self._gain, on_revoke=self._lose, on_lost=self._lose)

    def owned(self) -> set[int]:
        return set(self._committed) if time.monotonic() - self._proved < self._lease else set()

    def is_settled(self) -> bool:
        return self._member_id is not None and self._assigned == self._committed.keys()

    def poll(self, wait: float = 0, limit: int = BATCH_RECORDS) -> list[Batch]:
        deadline = time.monotonic() + wait
        self._lost = False
        while True:
            with suppress(Fenced):
                self._keep_up()
            if self._lost:
                return []  # the caller sees a partition go before it can come back
            pause = max(0, min(deadline - time.monotonic(), _POLL_SECONDS))
            if (batches := self._fetch(pause, limit)) or time.monotonic() >= deadline:
                return batches

    def _fetch(self, wait: float, limit: int) -> list[Batch]:
        if not self._read or not limit:
            time.sleep(wait)
            return []
        self._reader = self._reader or KafkaReader(self._cluster, self._name, self._read)
        batches = self._reader.poll(wait, limit)
        self._read.update((batch.partition, batch.end) for batch in batches)
        return batches

    def _keep_up(self) -> None:
        self._listen()
        if self._lost:
            return
        if self._member_id is None:
            self._cluster.waiting(self._created)
        if gained := self._starts():
            self._commit([], gained)
            self._read_from(self._read | gained)
        elif self._committed and time.monotonic() - self._proved > self._lease / 2:
            self._commit([], {})

    def _starts(self) -> dict[int, int]:
        """The positions of newly assigned partitions, once their last owner's transaction has ended."""
        if not (waiting := self._assigned - self._committed.keys()) or time.monotonic() < self._ask_after:
            return {}
        if not (found := committed(self._cluster, self._group, self._name, waiting)):
            self._ask_after = time.monotonic() + _ASK_SECONDS
            return {}
        return found | self._remembered([partition for partition, at in found.items() if not at])

    def _remembered(self, partitions: list[int]) -> dict[int, int]:
        """The positions that the `positions` topic holds."""
        topic_ends = self._log.ends(self._topic) if partitions else {}
        partitions = [partition for partition in partitions if topic_ends[partition]]
        if not partitions:
            return {}
        wanted = {self._position_key(partition): partition for partition in partitions}
        homes = {partition % self._log.partitions(POSITIONS) for partition in partitions}
        ends = {home: end for home, end in self._log.ends(POSITIONS).items() if home in homes}
        records = (record for batch in read_span(self._log, POSITIONS, ends=ends) for record in batch.records)
        return {wanted[record.key]: int(record.value or 0) for record in records if record.key in wanted}

    def _position_key(self, partition: int) -> bytes:
        return f"{self._group_name} {partition}".encode()

    def commit_stream(self, messages: Callable[[], Iterable[Message]]) -> None:
        self.commit(list(messages()), {})

    def commit(self, messages: Sequence[Message], positions: Positions) -> None:
        if not self._committed or not positions.keys() <= self._committed.keys():
            self._give_up()
        after = {**self._committed, **positions} if messages else {}
        moved = {part: at for part, at in after.items() if at != self._copied.get(part, 0)}
        copies = [Message(POSITIONS, b"%d" % at, self._position_key(part), part) for part, at in moved.items()]
        self._commit([*messages, *copies], positions)
        self._copied |= moved

    def _commit(self, messages: Sequence[Message], positions: Positions) -> None:
        after = {**self._committed, **positions}
        places = [TopicPartition(self._name, partition, at) for partition, at in after.items()]
        for _ in range(_ATTEMPTS):
            started = time.monotonic()
            membership = self._group.consumer_group_metadata()
            if self._group.memberid() != self._member_id:  # a commit that names no member would pass unchecked
                break
            try:
                self._writer.transact(messages, Move(places, membership))
            except Failed as failure:
                self._listen()
                if failure.in_doubt or not after.keys() <= self._assigned or self._lost:
                    break
            else:
                self._committed = after
                self._proved = started
                return
        self._give_up()

    def _give_up(self) -> None:
        """Whatever is still assigned is taken up again, from the positions that Kafka has."""
        self._committed = {}
        self._lost = True
        self._read_from({})
        raise Fenced

    def _listen(self) -> None:
        while (message := self._group.poll(0)) is not None:
            if error := message.error():
                self._cluster.check(error)

    def _gain(self, group: Consumer, places: list[TopicPartition]) -> None:
        self._member_id = group.memberid()
        group.incremental_assign([TopicPartition(self._name, place.partition, OFFSET_END) for place in places])
        if places:
            group.pause(places)
        self._assigned |= {place.partition for place in places}

    def _lose(self, _: Consumer, places: list[TopicPartition]) -> None:
        if places:
            self._assigned -= {place.partition for place in places}
            self._committed = {part: at for part, at in self._committed.items() if part in self._assigned}
            self._lost = True
            self._read_from({part: at for part, at in self._read.items() if part in self._assigned})

    def _read_from(self, positions: dict[int, int]) -> None:
        reader = self._reader
        self._reader = None
        self._read = positions
        if reader:
            reader.close()

    def close(self) -> None:
        self._committed = {}
        self._read_from({})
        self._writer.close()
        briefly(self._leave)

    def _leave(self) -> None:
        """Serve the last rebalance first: one that is served inside `close` can block for ever, holding the GIL."""
        self._group.unsubscribe()
        while True:
            before = set(self._assigned)
            self._group.poll(_POLL_SECONDS)
            if not before and not self._assigned:
                break
        self._group.close()

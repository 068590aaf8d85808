"""What campaigns would say of their accounts under another model or prior, worked out with nothing changed."""

from collections.abc import Sequence

import msgspec

from thresher.log import Log, Record, read_span
from thresher.operations.recount import restored, stay_within
from thresher.records.control import Policy
from thresher.records.posts import Membership, Memberships
from thresher.records.sketches import OwnScore, OwnScores
from thresher.records.topics import POSTS, SKETCHES
from thresher.settings import Settings
from thresher.stream.jobs import CAMPAIGN_JOB
from thresher.system.progress import ProgressLog

_SCORES_AT_ONCE = 5000

_decode = msgspec.msgpack.Decoder(Memberships).decode


def changed_memberships(
    log: Log, settings: Settings, policy: Policy, scores: Sequence[OwnScore]
) -> dict[str, Membership]:
    """By user. `scores` are those of the campaigns' accounts under the policy's model, which has to be loaded."""
    progress = ProgressLog()
    changed: dict[str, Membership] = {}
    with restored(log, settings, CAMPAIGN_JOB, 0) as context:
        processor = CAMPAIGN_JOB.processor(context)
        for batch in read_span(log, SKETCHES, {0: context.store.offset}, limit=CAMPAIGN_JOB.batch_records):
            progress.tell("Finding the campaigns")
            processor.replay(batch.records)
            stay_within(context.store, settings)
        starts = range(0, len(scores), _SCORES_AT_ONCE)
        news = [policy, *(OwnScores(list(scores[at : at + _SCORES_AT_ONCE])) for at in starts)]
        waiting: list[bytes | None] = list(map(msgspec.msgpack.encode, news))
        while waiting:
            progress.tell("Judging the campaigns")
            for message in processor.process([Record(0, None, waiting.pop(0))], 0):
                if message.topic == SKETCHES:
                    waiting.append(message.value)
                elif message.topic == POSTS:
                    changed |= {each.user: each for each in _decode(message.value or b"").memberships}
            stay_within(context.store, settings)
    return changed

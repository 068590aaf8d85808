"""The yardstick's counting for each user, written plainly on Quix Streams, exactly once.

benchmarks/kafka_workers.py runs it, under the Python that QUIX_PYTHON names: Quix pins a Kafka client of its own.
"""

import re
import sys
from collections import Counter

from quixstreams import Application

WORD = re.compile(r"[#@]?\w+")


def count(post, state):
    text = post["text"]
    terms = Counter(state.get("terms", {}))
    habits = Counter(state.get("habits", {}))
    terms.update(WORD.findall(text.lower()))
    habits.update(posts=1, length=len(text), links=text.count("http"), mentions=text.count("@"))
    state.set("terms", dict(terms))
    state.set("habits", dict(habits))


if __name__ == "__main__":
    address, topic, folder, posts = sys.argv[1:]
    app = Application(
        address,
        consumer_group=topic,
        state_dir=folder,
        auto_offset_reset="earliest",
        processing_guarantee="exactly-once",
        loglevel="WARNING",
    )
    app.dataframe(app.topic(topic)).update(count, stateful=True)
    app.run(count=int(posts), collect=False)

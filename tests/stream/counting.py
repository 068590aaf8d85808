"""A processor simple enough to check by eye, and ways to drive it."""

from collections import Counter

from tests.waiting import wait_for
from thresher.log import read_all
from thresher.records.topics import POSTS, VERDICTS, Message
from thresher.stream.jobs import lag
from thresher.stream.runtime.processor import Job, Processor


class Counting(Processor):
    """Says how often it has seen each word. "-word" forgets one, and "word*n" keeps n bytes beside its count."""

    def process(self, records, now):
        return [self.take(record.value) for record in records]

    def take(self, value):
        word, _, padding = value.removeprefix(b"-").partition(b"*")
        if value.startswith(b"-"):
            self.store.put(word, None)
            return Message(VERDICTS, b"0", word)
        number, _, kept = (self.store.get(word) or b"0 ").partition(b" ")
        assert kept == pattern(len(kept))
        self.store.put(word, b"%d %s" % (int(number) + 1, pattern(int(padding or 0))))
        return Message(VERDICTS, b"%d" % (int(number) + 1), word)


COUNTING = Job("counting", POSTS, Counting)


def pattern(size):
    """No two sizes have the same bytes at any place far from the start."""
    unit = b"%d," % size
    return (unit * (size // len(unit) + 1))[:size]


def word_of(value):
    return value.removeprefix("-").partition("*")[0]


def send(log, values):
    log.write([Message(POSTS, value.encode(), route=word_of(value)) for value in values])


def drain(log, *runners):
    wait_for(lambda: not sum(runner.step(0.05) for runner in runners) and not lag(log, COUNTING))


def said(log):
    """Each word's outputs, in order."""
    return sorted(((r.key.decode(), int(r.value)) for r in read_all(log, VERDICTS)), key=lambda pair: pair[0])


def expected(values):
    counts, outputs = Counter(), []
    for value in values:
        counts[word_of(value)] = 0 if value.startswith("-") else counts[word_of(value)] + 1
        outputs.append((word_of(value), counts[word_of(value)]))
    return sorted(outputs, key=lambda pair: pair[0])


def crash(runner):
    """Leave the log and the disk as a killed process would, without the wait for its session to lapse."""
    runner._drop(set(runner._tasks))
    runner._member.close()


def erase_input(runner):
    """So that nothing but the changelog can give the state."""
    runner.open()
    for task in runner._tasks.values():
        task.start_erasure()
    runner.finish_erasures()

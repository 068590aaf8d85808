"""A member that freezes itself at a given point. Once woken it says what it owns and whether it could commit."""

import signal
import sys

from thresher.log import Fenced, open_log
from thresher.log.kafka.writer import Writer
from thresher.records.topics import POSTS, VERDICTS, Message
from thresher.settings import Settings


def freeze():
    print("freezing", flush=True)
    signal.raise_signal(signal.SIGSTOP)
    print(sorted(member.owned()), flush=True)


def send_and_freeze(*arguments, send=Writer._send):
    send(*arguments)
    Writer._send = send
    freeze()


if __name__ == "__main__":
    with open_log(Settings.load()) as log:
        member = log.join("counting", POSTS)
        [batch] = member.poll(60)
        if sys.argv[1] == "in its transaction":
            Writer._send = send_and_freeze
        else:
            freeze()
        try:
            positions = {} if sys.argv[1] == "with no positions" else {batch.partition: batch.end}
            member.commit([Message(VERDICTS, b"99", b"a")], positions)
        except Fenced:
            print("fenced", flush=True)
        member.close()

"""The inputs that speed is measured on: real timed posts, and a Jetstream that is made of their texts.

python -m benchmarks.traffic FILE   serves a file of events to one WebSocket client, and prints its port
"""

import asyncio
import base64
import json
import lzma
import random
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from websockets.asyncio.server import serve

from benchmarks.common import DATA
from thresher.ingest.formats.bluesky import FOLLOW, POST, REPOST
from thresher.records.public import iso_time

_SHARES = {POST: 45, REPOST: 25, FOLLOW: 25, "deletion": 5}
_START = 1_750_000_000
_EVENTS_A_SECOND = 150


def read_posts(*sets: str) -> Iterator[dict]:
    for name in sets:
        with lzma.open(DATA / "posts" / name / "posts.jsonl.xz") as lines:
            yield from map(json.loads, lines)


def timed_posts() -> list[dict]:
    return sorted(read_posts("honeypot", "fake-followers"), key=lambda post: post["time"])


def write(path: Path, records: Iterable[dict]) -> int:
    """As JSON Lines. Gives their number."""
    with path.open("w") as file:
        return sum(bool(file.write(json.dumps(record, ensure_ascii=False) + "\n")) for record in records)


def jetstream(count: int, users: int) -> Iterator[dict]:
    """Events of Jetstream v1 in random order. Each user has a random share of them, and the last is a post."""
    chance = random.Random(0)

    def name(length: int) -> str:
        return base64.b32encode(chance.randbytes(length)).decode().lower()[:length]

    dids = [f"did:plc:{name(24)}" for _ in range(users)]
    texts = (post["text"] for post in timed_posts()[::2])
    posted: list[tuple[str, str]] = []
    for number, kind in enumerate([POST, *chance.choices(list(_SHARES), list(_SHARES.values()), k=count - 2), POST]):
        time = _START + number / _EVENTS_A_SECOND
        did = chance.choice(dids)
        commit = {"rev": name(13), "operation": "create", "collection": kind, "rkey": name(13)}
        if kind == "deletion":
            did, rkey = chance.choice(posted)
            commit |= {"operation": "delete", "collection": POST, "rkey": rkey}
        else:
            record = {"$type": kind, "createdAt": iso_time(time)}
            if kind == POST:
                record |= {"langs": ["en"], "text": next(texts)}
                posted.append((did, commit["rkey"]))
            elif kind == REPOST:
                author, rkey = chance.choice(posted)
                record["subject"] = {"cid": name(59), "uri": f"at://{author}/{POST}/{rkey}"}
            else:
                record["subject"] = chance.choice(dids)
            commit |= {"record": record, "cid": name(59)}
        yield {"did": did, "time_us": round(time * 1e6), "kind": "commit", "commit": commit}


async def serve_events(path: Path) -> None:
    events = path.read_text().split("\n")[:-1]

    async def send_all(socket) -> None:
        for event in events:
            await socket.send(event)
        await socket.wait_closed()

    async with serve(send_all, "127.0.0.1", 0, compression=None) as server:
        print(server.sockets[0].getsockname()[1], flush=True)
        await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(serve_events(Path(sys.argv[1])))

"""Small records in each service's shape, written from its documents, and helpers to read them."""

import io
import json
import tarfile
import zipfile
from pathlib import Path

from thresher.ingest.files import ReadOptions, read_records

NOON = 1709380800  # 2024-03-02T12:00:00Z


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def tarred(files):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(f"./{name}")
            member.size = len(content.encode())
            archive.addfile(member, io.BytesIO(content.encode()))
    return buffer.getvalue()


def read(content, name="file", **reading):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return list(read_records([name], ReadOptions(**reading)))


def outcomes(thresher, *args):
    return {v["id"]: (v["stage"], v["evidence"]) for v in thresher.json("verdicts", *args)}


def post(id, user="ann", text=None, **more):
    return {"id": str(id), "user": user, "text": text or f"Thought number {id} on the weather", **more}


def tweet_v1(id, text="Hello", user=7, **more):
    return {
        "created_at": "Sat Mar 02 12:00:00 +0000 2024",
        "id": id,
        "id_str": str(id),
        "text": text,
        "source": '<a href="http://app.test" rel="nofollow">An app</a>',
        "user": {"id": user, "id_str": str(user), "screen_name": f"name{user}"},
        **more,
    }


def tweet_v2(id, text="Hello", user=7, **more):
    return {"id": str(id), "text": text, "author_id": str(user), "created_at": "2024-03-02T12:00:00.000Z", **more}


def status(id, content="<p>Hello</p>", user=7, **more):
    return {
        "id": str(id),
        "created_at": "2024-03-02T12:00:00.000Z",
        "url": f"https://m.test/@name{user}/{id}",
        "content": content,
        "spoiler_text": "",
        "reblog": None,
        "account": {"id": str(user), "acct": f"name{user}@m.test"},
        **more,
    }


def commit(rkey, record=None, collection="feed.post", did="did:plc:ann", time=NOON, operation="create"):
    """An event of Jetstream v1. With no record it is a deletion."""
    change = {"operation": operation, "record": record} if record else {"operation": "delete"}
    change |= {"collection": f"app.bsky.{collection}", "rkey": str(rkey)}
    return {"did": did, "time_us": time * 10**6, "kind": "commit", "commit": change}


def as_v2(event):
    payload = {"$type": "network.bsky.jetstream.subscribeEvents#commit", "did": event["did"], "seq": 1}
    return {"$type": "message", "payload": payload | {"time": "2024-03-02T12:00:00.000000Z"} | event["commit"]}


def warc_record(url, body, headers="Content-Type: text/html", status="200 OK", kind="response"):
    block = f"HTTP/1.1 {status}\r\n{headers}\r\n\r\n".encode() + body if kind == "response" else body
    content_type = "application/http; msgtype=response" if kind == "response" else "text/plain"
    head = [f"WARC-Type: {kind}", f"WARC-Target-URI: <{url}>", "WARC-Date: 2024-03-02T12:00:00Z"]
    head += [f"Content-Type: {content_type}", f"Content-Length: {len(block)}"]
    return "\r\n".join(["WARC/1.0", *head, "", ""]).encode() + block + b"\r\n\r\n"

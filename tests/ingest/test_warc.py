import gzip
import zlib
from pathlib import Path

import pytest

from tests.ingest.samples import NOON, read, warc_record
from tests.web_server import words
from thresher.files.zstd import zstd
from thresher.ingest.formats.warc import read_warc
from thresher.records.reports import Reject

HTML = "Content-Type: text/html"
GOOD = warc_record("http://good.test/", b"<p>good")


def texts(archive):
    return [record.cause if isinstance(record, Reject) else record.text for record in read(archive)]


@pytest.mark.parametrize("pack", [b"".join, lambda records: b"".join(map(gzip.compress, records))])
def test_only_pages_that_were_served_are_read(pack):
    records = [
        warc_record("http://a.test/", b"GET / HTTP/1.1", kind="request"),
        warc_record("http://a.test/", "<p>é".encode("cp1252"), f"{HTML}; charset=latin-1\r\nX-Robots-Tag: noindex"),
        warc_record("http://a.test/gone", b"<p>gone", status="503 Busy"),
        warc_record("http://a.test/robots.txt", b"User-agent: *", "Content-Type: text/plain"),
        warc_record("dns:a.test", b""),
        warc_record("http://a.test/wet", b"plain", kind="conversion"),
    ]
    page, converted = read(pack(records))
    assert (page.url, page.text, page.time, page.status, page.withheld) == ("http://a.test/", "é", NOON, 200, True)
    assert converted.text == "plain"


@pytest.mark.parametrize(
    ("body", "header"),
    [
        (b"7\r\n<p>text\r\n0\r\n\r\n", "Transfer-Encoding: chunked"),
        (gzip.compress(b"<p>text", mtime=0), "Content-Encoding: gzip"),
        (gzip.compress(b"<p>text", mtime=0), "Content-Encoding: X-Gzip"),
        (gzip.compress(gzip.compress(b"<p>text", mtime=0), mtime=0), "Content-Encoding: gzip, gzip"),
        (zlib.compress(b"<p>text"), "Content-Encoding: deflate"),
        (zlib.compress(b"<p>text", wbits=-15), "Content-Encoding: deflate"),
        (zstd.compress(b"<p>text"), "Content-Encoding: zstd"),
        (b"\x0b\x03\x80<p>text\x03", "Content-Encoding: br"),
        (b"3;a=b\r\n<p>\r\n4\r\ntext\r\n0\r\nTrailer: c\r\n\r\n", "Transfer-Encoding: Chunked"),
        (b"<p>text", "Transfer-Encoding: chunked"),
        (b"<p>text", "Content-Encoding: gzip"),
        (b"<p>text", "Content-Encoding: UTF-8"),
    ],
)
def test_a_body_is_decoded_unless_the_archiver_did_that(body, header):
    assert texts(warc_record("http://a.test/", body, f"{HTML}\r\n{header}") + GOOD) == ["text", "good"]


WORDS = " ".join(f"word{letter * 3}" for letter in "abcdefghij")


@pytest.mark.parametrize("coding", ["identity", "gzip"])
def test_a_body_that_the_archiver_truncated_gives_the_start_of_its_text(coding):
    content = f"<p>{WORDS}".encode()
    content = gzip.compress(content, 0) if coding == "gzip" else content
    body = b"".join(b"%x\r\n%b\r\n" % (len(part), part) for part in (content[:30], content[30:60], content[60:]))
    headers = f"{HTML}\r\nTransfer-Encoding: chunked\r\nContent-Encoding: {coding}"
    for end in range(30, len(body)):
        record = warc_record("http://a.test/", body[:end], headers)
        [page] = read(record.replace(b"WARC-Date", b"WARC-Truncated: length\r\nWARC-Date"))
        assert (WORDS.startswith(page.text), bool(page.text), page.cut) == (True, True, True)


@pytest.mark.parametrize("pack", [bytes, zstd.compress])
def test_zstandard_may_start_with_its_dictionary(pack):
    records = [warc_record(f"http://a.test/{n}", f"<p>{n} {WORDS}".encode()) for n in range(200)]
    dictionary = zstd.train_dict(records, 1000)
    frame = pack(dictionary.dict_content)
    start = b"\x5d\x2a\x4d\x18" + len(frame).to_bytes(4, "little") + frame
    archive = start + b"".join(zstd.compress(record, zstd_dict=dictionary) for record in records[:2])
    assert texts(archive) == [f"0 {WORDS}", f"1 {WORDS}"]
    assert "dictionary ends too early" in texts(archive[:20])[0]


def test_a_highly_compressed_body_is_cut():
    bomb = warc_record("http://a.test/", gzip.compress(b" " * (50 << 20), 1), f"{HTML}\r\nContent-Encoding: gzip")
    cut, good = read(bomb + GOOD)
    assert (cut.cut, good.text) == (True, "good")


def test_damage_in_the_middle_is_told_and_passed_over():
    assert texts(GOOD + b"x" + GOOD[1:] + GOOD) == ["good", f"{len(GOOD) + 4} bytes here are no WARC record", "good"]


@pytest.mark.parametrize("missing", range(5, len(GOOD) - 10, 13))
def test_a_truncated_archive_keeps_what_came_before_and_says_so_once(missing):
    kept, reject = read(GOOD + GOOD[:-missing])
    assert kept.text == "good"
    assert "cut short" in reject.cause


def test_a_truncated_compressed_archive_does_too():
    kept, reject = read(gzip.compress(GOOD) + gzip.compress(GOOD)[:-30])
    assert (kept.text, reject.place) == ("good", "file")


def test_a_short_file_that_is_no_archive_is_told():
    (reject,) = next(read_warc("file", [b"hello\n"]))
    assert "record" in reject.cause or "cannot be read" in reject.cause


def test_long_headers_do_not_end_the_reading():
    inline_image = warc_record("data:image/png;base64," + "A" * 100_000, b"", kind="resource")
    with_policy = warc_record("http://a.test/", b"<p>text", f"{HTML}\r\nContent-Security-Policy: {'a ' * 50_000}")
    assert texts(inline_image + with_policy + GOOD) == ["text", "good"]


def test_rules_files_that_redirect_in_a_circle_or_to_nowhere_are_passed_over():
    locations = {"a": "http://b.test/robots.txt", "b": "http://a.test/robots.txt", "c": "http://[", "d": ""}
    moved = [warc_record(f"http://{at}.test/robots.txt", b"", f"Location: {to}", "302") for at, to in locations.items()]
    rules = warc_record("http://a.test/robots.txt", b"User-agent: *\nContent-Signal: ai-train=no", "Server: x")
    assert texts(b"".join([*moved, rules, GOOD])) == ["good"]


def exchange(method, body, *, response_first):
    """Each archiver has the later record name the earlier."""
    request = warc_record("http://a.test/", f"{method} / HTTP/1.1\r\n\r\n".encode(), kind="request")
    records = [request, warc_record("http://a.test/", body)]
    first, second = reversed(records) if response_first else records
    ids = (
        f"WARC-Record-ID: <urn:{method}:1>",
        f"WARC-Record-ID: <urn:{method}:2>\r\nWARC-Concurrent-To: <urn:{method}:1>",
    )
    named = zip((first, second), ids, strict=True)
    return b"".join(record.replace(b"\r\n", f"\r\n{id}\r\n".encode(), 1) for record, id in named)


@pytest.mark.parametrize("response_first", [False, True])
def test_the_response_to_a_form_is_not_the_page_at_its_url(response_first):
    page = exchange("GET", b"<p>A poll", response_first=response_first)
    thanks = exchange("POST", b"<p>Thank you, Ann", response_first=response_first)
    assert texts(page + thanks + GOOD) == ["A poll", "good"]
    assert texts(thanks + page) == ["A poll"]


def test_a_part_of_a_page_is_left_out():
    assert texts(warc_record("http://good.test/", b"ood", status="206 Partial Content") + GOOD) == ["good"]


@pytest.mark.parametrize("body", [b"%PDF-1.4 <<", b"\n%PDF-1.4 <<", b"ID3\x04\0\0\0\0<", b"\xd0\xcf\x11\xe0\x1a\0\0\0"])
def test_a_file_that_is_served_as_html_is_left_out(body):
    assert texts(warc_record("http://a.test/", body) + GOOD) == ["good"]


def test_a_page_that_a_later_archive_finds_gone_leaves_the_export(thresher):
    def moved(url, target):
        return warc_record(url, b"", f"Location: {target}", status="301 Moved")

    pages = [warc_record(f"http://a.test/{n}", f"<p>{words(n)}".encode()) for n in range(3)]
    Path("1.warc").write_bytes(b"".join(pages))
    later = [warc_record("http://a.test/0", b"<p>No", status="404 Not Found"), moved("http://a.test/1", "/2")]
    later += [moved("http://A.test/2", "http://a.test/2"), moved("http://old.test/", "http://a.test/")]
    Path("2.warc").write_bytes(b"".join(later))
    assert "Read 3 pages, 3 removed pages, of 1 host." in thresher("ingest", "1.warc", "2.warc").stderr
    assert [page["url"] for page in thresher.json("export")] == ["http://a.test/2"]
    assert [verdict["id"] for verdict in thresher.json("verdicts")] == ["a.test"]


def test_a_header_may_name_the_canonical_url():
    link = 'Link: <http://a.test/api>; rel="https://api.w.org/", </story>; rel="canonical"'
    (page,) = read(warc_record("http://a.test/amp", b"<link rel=next href=/2><p>Rain", f"{HTML}\r\n{link}"))
    assert (page.canonical, page.links) == ("http://a.test/story", ["http://a.test/2"])

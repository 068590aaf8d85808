"""`thresher check`."""

import csv
import io

from tests.web_server import Answer, site
from thresher.demo.sites import honest_site, spam_site


def test_every_name_gets_one_row_in_order_with_a_verdict_or_a_cause(web, thresher, settings, tmp_path):
    web.hosts |= {
        "spam.test": dict(spam_site(0, 60)),
        "honest.test": dict(honest_site(0, 30)),
        "moved.test": lambda host, path: Answer(status=301, headers={"Location": f"http://honest.test{path}"}),
        "shy.test": {"/robots.txt": "User-agent: *\nDisallow: /"},
        "broken.test": {"/": "".join(f'<a href="/{n}">a page</a>' for n in range(500))},
        "*": lambda host, path: Answer(status=502),
    }
    names = [
        "spam.test",
        "dead.test",
        "honest.test",
        "not a name",
        "moved.test",
        "shy.test",
        "spam.test",
        "broken.test",
    ]
    (tmp_path / "sites.csv").write_text("rank,domain\n" + "".join(f"{n},{name}\n" for n, name in enumerate(names)))
    rows = thresher.json("check", "--file", "sites.csv", "--delay", "0")
    assert [row["name"] for row in rows] == names
    assert [row["label"] for row in rows] == ["spam", None, "normal", None, "normal", None, "spam", "unsure"]
    assert all(bool(row["cause"]) != bool(row["label"]) for row in rows)
    assert (rows[4]["host"], rows[5]["cause"]) == ("honest.test", "disallowed by robots.txt")
    assert (len(web.paths("spam.test")), len(web.paths("broken.test")) <= 30) == (10, True)
    assert not settings.data.exists()


def test_a_check_obeys_labels_and_blocks_and_leaves_the_crawl_as_it_was(web, thresher):
    web.hosts["*"] = site(4)
    thresher("crawl", "http://queued.test/", "--max-pages", "1", "--delay", "0")
    thresher("label", "known.test", "spam", "--note", "=1+1")
    thresher("block", "blocked.test")
    before = thresher("verdicts").stdout
    web.hits.clear()
    said = thresher(
        "check", "http://known.test", "blocked.test", "=a b", "--pages", "2", "--delay", "0", "--csv"
    ).stdout
    known, blocked, bad = csv.DictReader(io.StringIO(said))
    assert (known["label"], "blocked" in blocked["cause"], bad["name"][0] != "=") == ("spam", True, True)
    assert ({hit.host for hit in web.hits}, thresher("verdicts").stdout) == ({"known.test"}, before)

import json

from tests.first_release import run_python

REVISITS = """
from pathlib import Path
from msgspec.structs import replace
from thresher.demo.sites import honest_site
from thresher.stream.log import open_log
from thresher.records.topics import PAGES
from thresher.settings import Settings
from thresher.stream.policy import adopt
from thresher.stream.router import close_messages, page_message
from thresher.text.page import parse_html

settings = Settings(data=Path({data!r}))
with open_log(settings) as log:
    adopt(log, settings, "host")
    for host, visits in (("revisited.test", 4), ("once.test", 1)):
        pages = [parse_html("http://" + host + path, html) for path, html in honest_site(0, 4)]
        log.write([page_message(replace(page, visit=visit)) for visit in range(visits) for page in pages])
        log.write(close_messages("host", [host], log.partitions(PAGES)))
"""


def test_a_host_that_the_first_release_counted_at_each_visit_is_mended_on_upgrade(
    settings, thresher, first_release, first_release_files, monkeypatch, tmp_path
):
    def verdicts(command):
        command("process", "--drain")
        return {row["id"]: row for row in map(json.loads, command("verdicts", "--json").stdout.splitlines())}

    monkeypatch.chdir(tmp_path)
    run_python(first_release_files, REVISITS.format(data=str(settings.data)))
    before = verdicts(first_release)
    after = verdicts(thresher)
    assert (before["revisited.test"]["evidence"], after["revisited.test"]["evidence"]) == (16, 4)
    assert after["revisited.test"]["score"] == before["once.test"]["score"]
    assert after["once.test"] == before["once.test"]

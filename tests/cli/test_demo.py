from pathlib import Path

import pytest

from thresher.crawler.seeds import publish_seeds
from thresher.demo import posts, run, sites
from thresher.errors import ThresherError
from thresher.log import open_log
from thresher.settings import Settings


def test_the_demo_parks_the_spam_and_keeps_it_out_of_the_trends(thresher):
    shown = thresher("demo").stdout
    verdicts = {row["id"]: row for row in thresher.json("verdicts", "--data", "thresher-demo")}
    labels = {id: verdict["label"] for id, verdict in verdicts.items()}
    assert {host: labels[host] for host in sites.SPAM_HOSTS} == dict.fromkeys(sites.SPAM_HOSTS, "spam")
    assert {host: labels[host] for host in sites.HONEST_HOSTS} == dict.fromkeys(sites.HONEST_HOSTS, "normal")
    assert f"on {len(sites.SPAM_HOSTS)} parked hosts" in shown
    raw, clean = (
        next(line for line in shown.splitlines() if line.startswith(t)) for t in ("with the spam", "without it")
    )
    assert (posts.CAMPAIGN in raw, posts.CAMPAIGN in clean, "aurora" in clean) == (True, False, True)
    assert [labels[f"newcomer{n}"] for n in range(posts.WAVE)] == ["spam"] * posts.WAVE
    campaigns = thresher.json("campaigns", "--data", "thresher-demo")
    spam = {campaign["accounts"]: campaign["id"] for campaign in campaigns if campaign["label"] == "spam"}
    assert spam.keys() == {posts.BOTS, posts.WAVE}
    assert spam[posts.WAVE] in verdicts["newcomer0"]["campaigns"]
    assert spam[posts.WAVE] in shown
    assert [campaign["label"] for campaign in campaigns if posts.PUZZLE in campaign["example"]] == ["normal"]
    assert labels[posts.WEATHER_BOT] == "normal"
    assert verdicts[posts.WEATHER_BOT]["automated"] > 0.9
    assert f"{posts.WEATHER_BOT} is a bot" in shown
    assert {labels[f"person{n}"] for n in range(posts.PEOPLE)} == {"normal"}
    assert any(row["depth"] > 1 for row in thresher.json("cascades", "--data", "thresher-demo"))
    assert thresher.json("recommend", "--user", "person7", "--data", "thresher-demo")[0]["item"].startswith("#")
    assert not Path("thresher-data").exists()
    run.refuse_real_data(Settings(data=run.FOLDER))
    thresher("label", "ann", "spam", "--data", run.FOLDER)
    with pytest.raises(ThresherError, match="such as ann"):
        run.refuse_real_data(Settings(data=run.FOLDER))


def test_the_demo_leaves_alone_a_real_crawl_that_the_settings_name(thresher):
    Path("thresher.toml").write_text('data = "my-crawl"')
    with open_log(Settings.load()) as log:
        publish_seeds(log, [("seed", "http://mine.example/")])
    assert "my-crawl holds other data than the demo's, such as mine.example" in thresher("demo", status=1).stderr
    assert thresher.json("fetched", "mine.example") == []

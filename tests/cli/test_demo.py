from pathlib import Path

from thresher.demo import posts, sites


def test_the_demo_parks_the_spam_and_keeps_it_out_of_the_trends(thresher):
    shown = thresher("demo").stdout
    labels = {row["id"]: row["label"] for row in thresher.json("verdicts", "--data", "thresher-demo")}
    assert {host: labels[host] for host in sites.SPAM_HOSTS} == dict.fromkeys(sites.SPAM_HOSTS, "spam")
    assert {host: labels[host] for host in sites.HONEST_HOSTS} == dict.fromkeys(sites.HONEST_HOSTS, "normal")
    assert f"on {len(sites.SPAM_HOSTS)} parked hosts" in shown
    raw, clean = (
        next(line for line in shown.splitlines() if line.startswith(t)) for t in ("with the spam", "without it")
    )
    assert (posts.CAMPAIGN in raw, posts.CAMPAIGN in clean, posts.EVENT in clean) == (True, False, True)
    assert any(row["depth"] > 1 for row in thresher.json("cascades", "--data", "thresher-demo"))
    assert thresher.json("recommend", "--user", "person7", "--data", "thresher-demo")[0]["item"].startswith("#")
    assert not Path("thresher-data").exists()

import json
import signal
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

from tests.made import ids, publish, verdict
from thresher.records.links import Edge
from thresher.records.reports import Counters
from thresher.records.topics import EDGES, Message


def events(lines, name):
    """The id and data of each event of a name."""
    event = {}
    for line in lines:
        field, _, value = line.partition(": ")
        event[field] = value
        if not line and event["event"] == name:
            yield event["id"], json.loads(event["data"])


def test_every_route_is_described_documented_and_answers_on_empty_data(serve):
    client = serve()
    paths = client.get("/api/openapi.json").json()["paths"]
    manual = (Path(__file__).parents[2] / "docs/dashboard.md").read_text()
    assert {"/api/verdicts", "/api/events", "/api/trends", "/api/labels"} <= paths.keys()
    assert [path for path in paths if f" {path}`" not in manual] == []
    for path in paths.keys() - {"/api/events", "/api/labels", "/api/explain", "/api/campaign", "/api/campaign/label"}:
        assert (
            client.get(path, params={"q": "rain"} if path in ("/api/timeline", "/api/accounts") else {}).status_code
            == 200
        ), path
    assert client.get("/api/explain", params={"id": "a.example"}).status_code == 404


def test_verdicts_are_filtered_and_paged(serve, log):
    publish(log, verdict("a.example", "spam", 0.99), verdict("b.example", "spam"), verdict("c.example"))
    client = serve()
    first = client.get("/api/verdicts", params={"label": "spam", "limit": 1}).json()
    second = client.get("/api/verdicts", params={"label": "spam", "after": first["next"]}).json()
    assert (ids(first["verdicts"] + second["verdicts"]), second["next"]) == (["a.example", "b.example"], None)
    assert ids(client.get("/api/verdicts", params={"q": "c.ex"}).json()["verdicts"]) == ["c.example"]


def test_a_filter_is_obeyed_or_refused_and_never_ignored(serve, log):
    publish(log, verdict("a.example", "spam"), verdict("b.example", "unsure"), verdict("c.example"))
    client = serve()
    assert ids(client.get("/api/verdicts?label=spam&label=unsure&_=1").json()["verdicts"]) == ["a.example", "b.example"]
    refusal = client.get("/api/verdicts?lable=normal")
    assert refusal.status_code == 400 and "lable: no such parameter; this call takes q, kind, label" in refusal.text


def test_a_time_keeps_its_offset_though_the_plus_was_not_escaped(serve, thresher):
    thresher("ingest", "-", input='{"id": "1", "user": "ann", "text": "rain", "time": "2024-01-31T11:30Z"}')
    assert serve().get("/api/trends?at=2024-01-31T14:00:00+02:00").json()["end"] == "2024-01-31T12:00:00Z"


def test_an_explanation_is_that_of_the_command_with_the_neighbours_labels(serve, log, thresher):
    publish(log, verdict("a.example"), verdict("b.example", "spam"), terms={"bread": -1.0}, samples=["Fresh bread"])
    log.write([Message(EDGES, b"", Edge(source, "a.example").key) for source in ("b.example", "new.example")])
    found = serve().get("/api/explain", params={"id": "https://A.example/page"}).json()
    assert found.pop("neighbour_labels") == {"b.example": "spam"}
    assert [found] == thresher.json("explain", "a.example")


def test_a_label_takes_effect_and_can_be_cleared(serve, thresher):
    client = serve()
    answer = client.post("/api/labels", json={"id": "http://a.example/x", "label": "spam", "note": "pills"}).json()
    assert (answer["id"], answer["verdict"]["label"], answer["verdict"]["stage"]) == ("a.example", "spam", "manual")
    assert thresher.json("verdicts") == [answer["verdict"]]
    assert client.post("/api/labels", json={"id": "a.example", "label": "clear"}).json()["verdict"]["label"] == "unsure"


def test_a_bad_request_is_told_its_fault(serve):
    client = serve()
    for path, fault in {
        "verdicts?label=ham": "label",
        "verdicts?limit=0": "limit",
        "verdicts?after=x": "after",
        "explain": "id",
        "trends?window=soon": "soon",
        "trends?window=2h&start=2023-11-11": "not both",
        "timeline?q=rain&window=2h&start=2023-11-11": "not both",
        "trends?at=noonish": "noonish",
    }.items():
        answer = client.get(f"/api/{path}")
        assert (answer.status_code, fault in answer.json()["detail"]) == (400, True), answer.text
    for body, status in {
        b'{"id": "a.example", "label": "ham"}': 400,
        b'{"id": "a.example", "label": "spam", "domian": true}': 400,
        b'{"id": " ", "label": "spam"}': 400,
        b'{"id": "\xff", "label": "spam"}': 400,
        b"[" * 60_000: 400,
        b"": 400,
        b" " * 70_000: 413,
    }.items():
        answer = client.post("/api/labels", content=body, headers={"Content-Type": "application/json"})
        assert answer.status_code == status, body[:60]


def test_events_carry_new_verdicts_and_resume_where_they_broke_off(serve, log):
    publish(log, verdict("old.example"))
    client = serve()
    with client.stream("GET", "/api/events") as stream:
        lines = stream.iter_lines()
        assert next(events(lines, "status"))[1]["verdicts"]["host"]["normal"] == 1
        publish(log, verdict("new.example", reasons=["one\n\nevent: forged"]))
        last, news = next(events(lines, "verdict"))
    assert (news["id"], news["reasons"]) == ("new.example", ["one\n\nevent: forged"])
    publish(log, verdict("missed.example"))
    with client.stream("GET", "/api/events", headers={"Last-Event-ID": last}) as stream:
        assert next(events(stream.iter_lines(), "verdict"))[1]["id"] == "missed.example"


def test_metrics_are_named_for_thresher_and_typed(serve, log):
    publish(log, verdict("a.example", "spam"))
    log.write([Counters("crawl", "1", 0, {"pages": 7, "queued": 3, "running": 1}).message()])
    answer = serve().get("/metrics")
    families = {family.name: family for family in text_string_to_metric_families(answer.text)}
    assert answer.headers["content-type"] == "text/plain; version=0.0.4; charset=utf-8"
    assert all(name.startswith("thresher_") for name in families)
    assert (families["thresher_crawl_pages"].type, families["thresher_crawl_queued"].type) == ("counter", "gauge")
    assert 'thresher_verdicts{kind="host",label="spam"} 1.0' in answer.text
    assert "thresher_crawl_running 0.0" in answer.text, "a crawler that fell silent is not running"


def test_ctrl_c_stops_it_quietly_with_a_stream_open(serve):
    client = serve()
    with client.stream("GET", "/api/events") as stream:
        client.process.send_signal(signal.SIGINT)
        stream.read()
    assert (client.process.communicate()[1], client.process.returncode) == ("", 0)


def test_a_port_in_use_is_named(serve, thresher):
    port = serve().base_url.port
    assert f"port {port}: Address already in use" in thresher("serve", "--port", port, status=1).stderr


def test_a_label_is_refused_or_undone_by_its_history(serve):
    client = serve()

    def send(**fields):
        return client.post("/api/labels", json={"id": "a.example"} | fields)

    first = send(label="spam", note="pills", by="ann").json()["change"]
    assert send(label="normal", seen=[]).status_code == 409
    assert send(label="normal").json()["change"]["replaced"]["by"] == "ann"
    assert send(label="undo", undoes=first["change"]).status_code == 409
    assert send(label="undo").json()["verdict"]["reasons"] == ["labelled spam by a person: pills"]
    own, domain = client.get("/api/labels?id=a.example").json()["targets"]
    assert (own["label"]["by"], len(own["history"]), domain["label"]) == ("ann", 3, None)


def test_a_host_with_no_verdict_is_not_pending_under_a_labelled_domain(serve):
    client = serve()
    client.post("/api/labels", json={"id": "shop.a.example", "label": "spam", "domain": True})
    state = client.get("/api/labels?id=unseen.a.example").json()
    assert (state["targets"][1]["label"]["label"], state["pending"]) == ("spam", False)


def test_a_label_that_needs_a_verdict_is_refused_without_one(serve):
    client = serve()
    for fields in ({}, {"section": "/blog/"}, {"kind": "user"}):
        request = {"id": "a.example", "label": "spam", "needs_verdict": True} | fields
        assert client.post("/api/labels", json=request).status_code == 404
    assert client.get("/api/verdicts").json()["verdicts"] == []

import json
from pathlib import Path

from tests.made import ids
from tests.waiting import wait_for


def test_on_kafka_a_label_shows_in_the_api_and_the_export_once_processed(kafka, serve, thresher):
    pages = ({"url": f"http://{name}.example/", "text": name} for name in ("good", "bad"))
    Path("pages.jsonl").write_text("\n".join(map(json.dumps, pages)))
    client = serve()
    thresher("ingest", "pages.jsonl")
    assert client.post("/api/labels", json={"id": "bad.example", "label": "spam"}).json()["verdict"] is None
    assert "`thresher process` judges them" in thresher("verdicts").stderr
    assert "`thresher process` judges them" in thresher("explain", "good.example", status=1).stderr
    assert "once `thresher process` has read it" in thresher("label", "bad.example", "spam").stderr
    assert "not yet processed" in thresher("export").stderr
    thresher("process", "--drain")
    wait_for(lambda: ids(client.get("/api/verdicts?label=spam").json()["verdicts"]) == ["bad.example"])
    assert [page["text"] for page in thresher.json("export")] == ["good"]

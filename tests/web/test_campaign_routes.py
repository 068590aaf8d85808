from tests.waves import Flow, craze, wave


def test_campaigns_are_listed_shown_and_labelled(serve, view):
    Flow(view).run([*wave("w", 7), *craze("c", 5)])
    client = serve()
    listing = client.get("/api/campaigns").json()
    spam, harmless = listing["campaigns"]
    assert listing["counts"] == {"spam": 1, "unsure": 0, "normal": 1}
    assert client.get("/api/campaigns", params={"account": "c2"}).json()["campaigns"] == [harmless]

    detail = client.get("/api/campaign", params={"id": spam["id"], "limit": 2, "offset": 1}).json()
    assert [(row["id"], row["label"]) for row in detail["members"]] == [("w1", "spam"), ("w2", "spam")]
    assert [point["accounts"] for point in detail["growth"]] == list(range(1, 8))
    behind = client.get("/api/accounts", params={"q": "lure.test", "limit": 3}).json()
    assert (len(behind["accounts"]), behind["total"], behind["spam"]) == (3, 7, 7)
    assert behind["note"] == ""
    assert "Ignored 'the'" in client.get("/api/accounts", params={"q": "the lure"}).json()["note"]

    labelled = client.post("/api/campaign/label", json={"id": spam["id"], "label": "normal"}).json()
    assert (labelled["label"], labelled["manual"]) == ("normal", True)
    assert client.get("/api/accounts", params={"q": f"campaign:{spam['id']}"}).json()["spam"] == 0
    assert client.get("/api/campaign", params={"id": "nope"}).status_code == 404


def test_a_campaigns_label_has_an_author_and_says_what_it_replaced(serve, view):
    Flow(view).run(wave("w", 7))
    client = serve()
    id = client.get("/api/campaigns").json()["campaigns"][0]["id"]

    def send(**fields):
        return client.post("/api/campaign/label", json={"id": id} | fields)

    client.post("/api/labels", json={"id": f"campaign:{id}", "label": "spam", "note": "a lure", "by": "ann"})
    assert send(label="spam", by="ann").json()["change"]["note"] == "a lure"
    assert send(label="normal", seen=[]).status_code == 409
    change = send(label="normal").json()["change"]
    assert (change["by"], change["replaced"]["by"]) == ("the API", "ann")

import pytest

LABEL = {"id": "a.example", "label": "spam"}
DATA = ("/api/status", "/api/verdicts", "/api/events", "/api/openapi.json", "/metrics", "/no/such/path")
OTHER_SITES = (
    {"Origin": "https://evil.example"},
    {"Origin": "null"},
    {"Origin": "http://127.0.0.1:1"},
    {"Sec-Fetch-Site": "cross-site"},
    {"Sec-Fetch-Site": "same-site"},
    {"Host": "rebound.example", "Origin": "http://rebound.example", "Sec-Fetch-Site": "same-origin"},
    {"Host": "localhost.rebound.example"},
    {"Host": "[bad"},
)


def test_another_site_can_neither_read_nor_label(serve):
    client = serve()
    for headers in OTHER_SITES:
        answers = [client.get(path, headers=headers) for path in DATA]
        answers += [
            client.request(method, "/api/labels", json=LABEL, headers=headers) for method in ("POST", "OPTIONS")
        ]
        assert {answer.status_code for answer in answers} == {403}, headers
        assert not any("access-control-allow-origin" in answer.headers for answer in answers)
    as_a_form = {"content": b'{"id": "a.example", "label": "spam"}', "headers": {"Content-Type": "text/plain"}}
    assert client.post("/api/labels", **as_a_form).status_code == 415
    assert client.get("/api/verdicts").json()["verdicts"] == []


def test_a_link_or_a_tunnel_reaches_the_dashboard_which_cannot_be_framed(serve):
    client = serve()
    page = client.get("/", headers={"Sec-Fetch-Site": "cross-site"})
    assert page.status_code == 200
    assert "frame-ancestors 'none'" in page.headers["content-security-policy"]
    for host in ("localhost:9000", "[::1]:9000"):
        assert client.get("/api/status", headers={"Host": host, "Origin": f"http://{host}"}).status_code == 200
    assert client.get("/static/%2e%2e/app.py").status_code == 404


def test_with_a_token_all_data_needs_it(serve):
    client = serve(env={"THRESHER_TOKEN": "sesame"})
    for wrong in ({}, {"Authorization": "Bearer sesam"}, {"Authorization": b"Bearer \xe9"}):
        answers = [client.get(path, headers=wrong) for path in DATA]
        assert {a.status_code for a in [*answers, client.post("/api/labels", json=LABEL, headers=wrong)]} == {401}
    assert client.get("/").status_code == 200
    assert client.get("/metrics", headers={"Authorization": "Bearer sesame", "Host": "box.example"}).status_code == 200


@pytest.mark.parametrize("host", ["192.0.2.1", "box.invalid"])
def test_any_other_address_is_refused_without_a_token(thresher, host):
    assert "needs a token" in thresher("serve", "--host", host, "--token", "", status=2).stderr

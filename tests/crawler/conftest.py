import pytest
from msgspec.structs import replace

from tests.web_server import Web
from thresher.crawler.run import crawl as run_crawl


@pytest.fixture
def web(monkeypatch):
    with Web() as server:
        monkeypatch.setenv("http_proxy", server.address)
        monkeypatch.setenv("https_proxy", server.address)
        yield server
        server.shutdown()


@pytest.fixture
def crawl(web, settings):
    """Crawl the `web` fixture. Unless told otherwise there is no delay, and verdicts are not acted on."""

    def run(*seeds, revisit=None, warc=None, **changes):
        changed = replace(settings, **({"delay": 0, "steer": False, "graph_seconds": 0} | changes))
        return run_crawl(changed, [("test", seed) for seed in seeds], revisit=revisit, warc=warc)

    return run

"""A server that a test can stop, freeze and start again on the same port."""

import signal
from contextlib import contextmanager

import httpx

from tests.web.address import address_of


class Server(httpx.Client):
    """A client of `thresher serve`, which it starts on a free loopback port."""

    def __init__(self, thresher, *arguments, env=None):
        self._start = lambda port: thresher.start("serve", "--port", port, *arguments, env=env)
        self.process = self._start(0)
        super().__init__(base_url=address_of(self.process), timeout=120, trust_env=False)

    @contextmanager
    def stopped(self):
        self.process.kill()
        self.process.wait()
        try:
            yield
        finally:
            self.process = self._start(self.base_url.port)
            address_of(self.process)

    @contextmanager
    def frozen(self):
        self.process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)

    def manual_labels(self):
        return {v["id"]: v["label"] for v in self.get("/api/verdicts?stage=manual").json()["verdicts"]}

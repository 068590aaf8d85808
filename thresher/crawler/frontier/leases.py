"""Politeness: a domain has one request in flight at a time, and waits for the delay after each response."""

import time

from thresher.crawler.frontier.order import HostOrder
from thresher.crawler.frontier.priority import Domain, Host
from thresher.crawler.frontier.tables import Tables
from thresher.text.urls import www_twin

_REST_SECONDS = 1800  # of a host that is down
_LONGEST_DOMAIN_REST = 60  # seconds, for one host's sake


class Leases:
    def __init__(self, tables: Tables, hosts: HostOrder, delay: float) -> None:
        self.held_until = 0.0  # the latest turn that a domain has been given at a shared server
        self._tables = tables
        self._hosts = hosts
        self._delay = delay

    def resume(self) -> None:
        """Begin a run: nothing is in flight, and failed hosts get a new chance."""
        for (name,) in self._tables.rows("SELECT name FROM hosts WHERE failures"):
            with self._hosts.editing(name) as (host, _):
                if host.is_down:
                    host.due -= _REST_SECONDS
                host.failures = 0
        for domain in self._tables.domains.where("leased"):
            domain.leased = False
            self._hosts.save_domain(domain)

    def take(self, name: str) -> None:
        """Hold a host's whole domain until `release`."""
        with self._hosts.editing(name) as (host, domain):
            domain.leased = True
            self._hosts.leased[domain.name] = host
            self._hosts.admit(host, domain)

    def release(self, host: Host, domain: Domain, responded: float, pause: float = 0) -> None:
        """End a lease. The delay runs from the response, so the server can never measure a shorter one."""
        domain.leased = False
        domain.due = max(domain.due, responded + self._delay)
        host.due = max(host.due, responded + max(host.delay, pause))
        host.responded = max(host.responded, responded)
        self._hosts.leased.pop(domain.name, None)

    def safe_from(self, host: Host) -> float:
        """When a host that is due may be served. It is one server with its `www.` twin, so they share a Crawl-delay."""
        twin = self._tables.hosts.get(www_twin(host.name)) or host
        taken_over = self._hosts.active[host.part]  # Its last owner, or a killed run, may have just fetched from it.
        return max(taken_over, host.responded, twin.responded) + max(self._delay, host.delay, twin.delay)

    def postpone(self, name: str, until: float) -> None:
        """Keep one host from being served before a time."""
        with self._hosts.editing(name) as (host, _):
            host.due = until

    def pause(self, name: str, seconds: float) -> None:
        """End a lease that has no result for the log."""
        with self._hosts.editing(name) as (host, domain):
            self.release(host, domain, time.time(), seconds)

    def hold(self, name: str, until: float) -> None:
        """Keep a host's whole domain from being served before a time."""
        with self._hosts.editing(name) as (_, domain):
            domain.due = max(domain.due, until)
        self.held_until = max(self.held_until, until)

    def rest_domain(self, name: str, seconds: float) -> None:
        """Let the other hosts of a host's domain wait too, for a while."""
        with self._hosts.editing(name) as (_, domain):
            domain.due = max(domain.due, time.time() + min(seconds, _LONGEST_DOMAIN_REST))

    def put_back(self, name: str) -> None:
        """End a lease under which nothing was sent."""
        with self._hosts.editing(name) as (host, domain):
            self.release(host, domain, responded=0)

    def back_off(self, name: str, trouble: str, at_least: float = 0) -> None:
        """End a lease on a host that is down or overloaded. Each failure in a row doubles the pause."""
        with self._hosts.editing(name) as (host, domain):
            host.failures += 1
            host.trouble = trouble
            pause = _REST_SECONDS + at_least if host.is_down else 2**host.failures
            self.release(host, domain, time.time(), max(pause, at_least))

"""The way to the brokers: the clients' options, and waiting for an answer while saying what for."""

import logging
import re
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, wait
from contextlib import suppress
from typing import Any, TypeVar

from confluent_kafka import KafkaError, KafkaException
from confluent_kafka.admin import AdminClient

from thresher.errors import BadCall, ThresherError
from thresher.log.kafka.plan import name_of
from thresher.records.topics import Topic
from thresher.settings import Settings

T = TypeVar("T")
logger = logging.getLogger(__name__)

TICK_SECONDS = 0.25  # the longest that a caller is blocked in the client, where Ctrl-C is not heard
QUERY_PATIENCE_SECONDS = 10
_SLOW_SECONDS, _REPEAT_SECONDS = 10, 60
_SECRET = re.compile("password|secret|passphrase|jaas|key.pem|oauthbearer.config")
_UNHEARD = logging.Logger("librdkafka", logging.CRITICAL + 1)  # what matters reaches us as an error
_DEFAULTS = {
    "client.id": "thresher",
    "reconnect.backoff.max.ms": 1000,
    "socket.keepalive.enable": True,
    "enable.metrics.push": False,
    "session.timeout.ms": 15_000,
    "transaction.timeout.ms": 30_000,
    "max.poll.interval.ms": 1_800_000,  # restoring a large state comes between two polls
    "compression.type": "lz4",
}
_FORBIDDEN = {
    KafkaError.TOPIC_AUTHORIZATION_FAILED,
    KafkaError.GROUP_AUTHORIZATION_FAILED,
    KafkaError.CLUSTER_AUTHORIZATION_FAILED,
    KafkaError.TRANSACTIONAL_ID_AUTHORIZATION_FAILED,
}
_HOPELESS = {
    KafkaError._UNKNOWN_TOPIC,
    KafkaError._UNSUPPORTED_FEATURE,
    KafkaError.MSG_SIZE_TOO_LARGE,
    KafkaError.INVALID_RECORD,
    KafkaError.INVALID_CONFIG,
    KafkaError.INVALID_REPLICATION_FACTOR,
    KafkaError.INVALID_SESSION_TIMEOUT,
    KafkaError.INVALID_TRANSACTION_TIMEOUT,
    KafkaError.POLICY_VIOLATION,
    KafkaError.TOPIC_EXCEPTION,
}


class Forbidden(ThresherError):
    """The user lacks a right."""


class Cluster:
    """A patient one waits for as long as the brokers are away. Any other gives up, as a query should."""

    def __init__(self, settings: Settings, *, patient: bool) -> None:
        self.address, self.prefix, self._patient = settings.kafka, settings.kafka_prefix, patient
        self.options: dict[str, Any] = _DEFAULTS | dict(_flattened(settings.kafka_options))
        if "debug" not in self.options:
            self.options |= {"log_level": 0, "logger": _UNHEARD}
        self._settings, self.closed = settings, False
        self._cause, self._refusal, self._said = "no answer", "", -float("inf")
        self._failure = ""  # of a request, where `_cause` is that of a connection
        self.brokers = 0  # none has answered yet
        self.admin = self.client(AdminClient, {})
        self.brokers = len(self.ask(self.admin.describe_cluster).nodes)

    def name(self, topic: Topic) -> str:
        return name_of(topic, self._settings)

    def client(self, kind: Callable[[dict[str, Any]], T], needs: Mapping[str, Any]) -> T:
        """What exactly-once `needs` outranks the user's options."""
        try:
            return kind({**self.options, **needs, "bootstrap.servers": self.address, "error_cb": self._heard})
        except (KafkaException, TypeError, ValueError) as error:
            cause = error.args[0].str() if isinstance(error, KafkaException) else str(error)
            raise BadCall(f"kafka_options: {self._without_secrets(cause)}") from None

    def ask(self, request: Callable[[], "Future[T]"]) -> T:
        """The answer to a request of the admin client, which is made again after any passing failure."""
        started = time.monotonic()
        while True:
            with suppress(KafkaException):
                return self.answer(request(), started)
            time.sleep(TICK_SECONDS)

    def answer(self, future: "Future[T]", started: float, limit: float = float("inf")) -> T:
        """Raises KafkaException for a failure that may pass, as it does `limit` seconds after the start."""
        self.waiting(started)
        while not wait([future], TICK_SECONDS).done:
            self.waiting(started)
            if time.monotonic() - started > limit:
                raise KafkaException(KafkaError(KafkaError._TIMED_OUT))
        try:
            return future.result()
        except KafkaException as error:
            self.check(error.args[0])
            raise

    def check(self, error: KafkaError) -> None:
        """Raise if trying again cannot help."""
        cause = self._without_secrets(error.str())
        if error.code() in _FORBIDDEN:
            raise Forbidden(f"Kafka refuses ({cause}): `thresher topics` prints the topics and rights needed")
        if error.code() in _HOPELESS:
            raise ThresherError(f"Kafka refuses: {cause}")
        self._failure = cause

    def waiting(self, started: float) -> None:
        """Call this in any loop that waits for the brokers."""
        self.admin.poll(0)
        waited = time.monotonic() - started
        if self.closed:
            raise ThresherError("the log was closed")
        if self._refusal and not self.brokers:
            raise ThresherError(f"Kafka at {self.address} did not let us in; see kafka_options: {self._refusal}")
        if not self._patient and waited > QUERY_PATIENCE_SECONDS * (6 if self.brokers else 1):
            raise ThresherError(f"Kafka at {self.address} cannot be reached: {self._cause}")
        if waited > _SLOW_SECONDS:
            self._say(self._failure or self._cause)

    def _heard(self, error: KafkaError) -> None:
        if error.code() == KafkaError._ALL_BROKERS_DOWN:
            self._say(self._cause)
            return
        self._cause = self._without_secrets(error.str())
        if error.code() == KafkaError._AUTHENTICATION or "certificate verify failed" in self._cause:
            self._refusal = self._cause

    def _say(self, cause: str) -> None:
        if time.monotonic() - self._said > _REPEAT_SECONDS and not self._refusal:
            self._said = time.monotonic()
            logger.warning("Waiting for Kafka at %s (%s).", self.address, cause)

    def _without_secrets(self, text: str) -> str:
        for name, value in self.options.items():
            if value and _SECRET.search(name):
                text = text.replace(str(value), "***")
        return text


def in_background(call: Callable[[], T]) -> "Future[T]":
    """For the client's blocking calls. They do not hear Ctrl-C, and some never return if a broker is lost."""
    future = Future[T]()

    def run() -> None:
        try:
            future.set_result(call())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


def briefly(close: Callable[[], object]) -> None:
    """Take leave of the brokers, without waiting long for any that is down."""
    wait([in_background(close)], timeout=1)


def _flattened(options: Mapping[str, Any], before: str = "") -> Iterator[tuple[str, Any]]:
    """TOML reads a dotted name without quotes as tables within tables.

    >>> dict(_flattened({"sasl": {"username": "me"}}))
    {'sasl.username': 'me'}
    """
    for name, value in options.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{before}{name}.")
        else:
            yield before + name, value

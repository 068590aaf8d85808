"""The way to the brokers: the clients' options, and waiting for a response while saying what for."""

import logging
import math
import re
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, wait
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar

from confluent_kafka import KafkaError, KafkaException
from confluent_kafka.admin import AdminClient

from thresher.errors import BadCall, ThresherError
from thresher.log.kafka.plan import name_of
from thresher.log.kafka.shortage import broker_shortage
from thresher.records.topics import Topic
from thresher.settings import Settings
from thresher.system.timer import Every

T = TypeVar("T")
logger = logging.getLogger(__name__)

TICK_SECONDS = 0.25  # the longest that a caller is blocked in the client, where Ctrl-C is not heard
QUERY_PATIENCE_SECONDS = 10
_SLOW_SECONDS = 10
_REPEAT_SECONDS = 60
_SECRET = re.compile("password|secret|passphrase|jaas|key.pem|oauthbearer.config")
_SILENT = logging.Logger("librdkafka", logging.CRITICAL + 1)  # what matters reaches us as an error
_DEFAULTS = {
    "client.id": "thresher",
    "allow.auto.create.topics": False,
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
_PERMANENT = {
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
_REFUSALS = {  # of an admin request
    *_FORBIDDEN,
    *_PERMANENT,
    KafkaError.INVALID_PARTITIONS,
    KafkaError.INVALID_REQUEST,
    KafkaError.TOPIC_ALREADY_EXISTS,
    KafkaError.UNKNOWN_TOPIC_OR_PART,
    KafkaError.UNSUPPORTED_VERSION,
}


class _Cause(NamedTuple):
    text: str = ""
    time: float = -math.inf


class Forbidden(ThresherError):
    """The user lacks a right."""


class Cluster:
    """A patient one waits for as long as the brokers are away. Any other gives up, as a query should."""

    def __init__(self, settings: Settings, *, patient: bool) -> None:
        self.address = settings.kafka
        self.prefix = settings.kafka_prefix
        self.options: dict[str, Any] = _DEFAULTS | dict(_flattened(settings.kafka_options))
        if "debug" not in self.options:
            self.options |= {"log_level": 0, "logger": _SILENT}
        self.closed = False
        self.last_outage = -math.inf  # when all brokers were last found down, by the monotonic clock
        self._settings = settings
        self._patient = patient
        self._connection_error = _Cause()
        self._login_error = _Cause()
        self._request_error = _Cause()
        self._wait_warnings = Every(_REPEAT_SECONDS, first=0)
        self._login_warnings = Every(_REPEAT_SECONDS, first=0)
        self._said_once: set[str] = set()
        self.brokers: list[int] = []  # the ids of those that were up at the start
        self.admin = self.client(AdminClient, {})
        try:
            self.brokers = [node.id for node in self.ask(self.admin.describe_cluster).nodes]
        except BaseException:  # it would go on with TLS handshakes while the process exits, which can crash it
            briefly(lambda: self.admin.__exit__(None, None, None))
            raise

    def name(self, topic: Topic) -> str:
        return name_of(topic, self._settings)

    def client(self, kind: Callable[[dict[str, Any]], T], needs: Mapping[str, Any]) -> T:
        """What exactly-once `needs` outranks the user's options."""
        own = {"bootstrap.servers": self.address, "error_cb": self._on_error}
        try:
            return kind({**self.options, **needs, **own})
        except (KafkaException, TypeError, ValueError) as error:
            cause = error.args[0].str() if isinstance(error, KafkaException) else str(error)
            raise BadCall(f"kafka_options: {self._without_secrets(cause)}") from None

    def ask(self, request: Callable[[], "Future[T]"]) -> T:
        """The response to a request of the admin client, which is retried after a transient failure."""
        started = time.monotonic()
        while True:
            with suppress(KafkaException):
                return self.response(request(), started)
            time.sleep(TICK_SECONDS)

    def ask_each(self, request: Callable[[], Mapping[Any, "Future[Any]"]]) -> dict[str, Any]:
        """Like `ask`, for a request about several resources. One that is refused has its KafkaError."""
        started = time.monotonic()
        while True:
            with suppress(KafkaException):
                futures = request().items()
                return {getattr(key, "name", key): self._outcome(future, started) for key, future in futures}
            time.sleep(TICK_SECONDS)

    def _outcome(self, future: "Future[Any]", started: float) -> Any:
        self._await(future, started)
        failure = future.exception()
        if isinstance(failure, KafkaException) and failure.args[0].code() in _REFUSALS:
            return failure.args[0]
        return self.response(future, started)

    def response(self, future: "Future[T]", started: float, limit: float = math.inf, client: Any = None) -> T:
        """Raises KafkaException for a transient failure, and `limit` seconds after the start.

        A `client` is polled meanwhile, since it reports the errors of its connections only then.
        """
        self._await(future, started, limit, client)
        try:
            return future.result()
        except KafkaException as error:
            self.check(error.args[0])
            raise

    def _await(self, future: "Future[Any]", started: float, limit: float = math.inf, client: Any = None) -> None:
        self.waiting(started)
        while not wait([future], TICK_SECONDS).done:
            if client is not None:
                client.poll(0)
            self.waiting(started)
            if time.monotonic() - started > limit:
                raise KafkaException(KafkaError(KafkaError._TIMED_OUT))

    def check(self, error: KafkaError) -> None:
        """Raise if trying again cannot help."""
        cause = self._without_secrets(error.str())
        if is_forbidden(error):
            raise Forbidden(f"Kafka refuses ({cause}): `thresher topics` prints the topics and rights needed")
        if error.code() in _PERMANENT:
            raise ThresherError(f"Kafka refuses: {cause}")
        self._request_error = _Cause(cause, time.monotonic())

    def waiting(self, started: float, cause: str = "") -> None:
        """Call this in any loop that waits for the brokers, with the cause if it is known."""
        self.admin.poll(0)
        waited = time.monotonic() - started
        if self.closed:
            raise ThresherError("the log was closed")
        if self._login_error.text and not self.brokers:
            refusal = self._login_error.text
            raise ThresherError(f"Kafka at {self.address} did not let us in; see kafka_options: {refusal}")
        if not self._patient and waited > QUERY_PATIENCE_SECONDS * (6 if self.brokers else 1):
            raise ThresherError(f"Kafka at {self.address} cannot be reached: {cause or self._cause(started)}")
        if (cause or waited > _SLOW_SECONDS) and self._wait_warnings.is_due():
            self._say_waiting(cause or self._cause(started))

    def _cause(self, started: float) -> str:
        """Why a wait is long. A request that failed before it began is not the cause."""
        if self._login_error.time >= started:
            return self._login_error.text
        if self.brokers and (shortage := broker_shortage(self.admin)):
            return shortage
        if self._request_error.time >= started:
            return self._request_error.text
        return self._connection_error.text or "no response"

    def say_once(self, message: str) -> None:
        if message not in self._said_once:
            self._said_once.add(message)
            for line in message.splitlines():
                logger.warning("%s", line)

    def _on_error(self, error: KafkaError) -> None:
        now = time.monotonic()
        if error.code() == KafkaError._ALL_BROKERS_DOWN:
            self.last_outage = now
            is_refused = now - self._login_error.time < _REPEAT_SECONDS
            if not is_refused and self._wait_warnings.is_due():
                self._say_waiting(self._connection_error.text or "no response")
            return
        self._connection_error = cause = _Cause(self._without_secrets(error.str()), now)
        if error.code() == KafkaError._AUTHENTICATION or "certificate verify failed" in cause.text:
            self._login_error = cause
            if self.brokers and self._login_warnings.is_due():
                message = "Kafka at %s no longer lets us in. Still trying; see kafka_options: %s"
                logger.warning(message, self.address, cause.text)

    def _say_waiting(self, cause: str) -> None:
        logger.warning("Waiting for Kafka at %s (%s).", self.address, cause)

    def _without_secrets(self, text: str) -> str:
        for name, value in self.options.items():
            if value and _SECRET.search(name):
                text = text.replace(str(value), "***")
        return text


def is_forbidden(error: KafkaError) -> bool:
    return error.code() in _FORBIDDEN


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
    """Close a client, without waiting long for a broker that is down."""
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

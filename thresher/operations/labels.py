"""A person's word: label, block, forget. Each works from any process, beside any writer."""

import re
from collections.abc import Iterable
from typing import Literal, NamedTuple

import msgspec

from thresher.errors import BadCall, BadRecord, ThresherError
from thresher.log import read_span
from thresher.records.control import Forget, ManualLabel
from thresher.records.links import DomainRule, rule_key
from thresher.records.topics import DOMAINS, URLS, Message
from thresher.records.urls import Forgotten
from thresher.records.verdicts import Kind
from thresher.stream.jobs import JUDGES
from thresher.stream.policy import adopt
from thresher.stream.router import control_message
from thresher.stream.runtime.erasure import erase
from thresher.stream.runtime.worker import settle
from thresher.stream.urls import is_url_of, url_message
from thresher.text.urls import domain_of, host_named, is_address, is_handle
from thresher.view import View
from thresher.view.reports import rejects
from thresher.view.sources import forgotten_message
from thresher.view.verdicts import find

Word = Literal["spam", "normal", "clear"]

MAX_NOTE_LENGTH = 500


class Subject(NamedTuple):
    kind: Kind
    id: str
    known: bool = True  # it has a verdict


def identify(view: View, name: str, kind: Kind | None = None) -> Subject:
    """Whom a person means by an id, a URL, a handle or `kind:id`. A new name is a host if it has a dot."""
    prefix, colon, rest = name.strip().partition(":")
    if colon and prefix in JUDGES:
        kind, name = prefix, rest
    if not (name := name.strip()):
        raise BadCall("the id is empty")
    by_handle = name.startswith("@") or (kind != "user" and is_handle(name))
    if by_handle and kind == "host":
        raise BadCall(f"{name} is a user's handle, and no host")
    if verdict := find(view, name, "user" if by_handle else kind):
        return Subject(verdict.kind, verdict.id)
    if by_handle:
        raise ThresherError(f"no user with the handle {name} has a verdict; give the user's id")
    if kind == "host" or (
        kind is None and ("." in name or "://" in name or name == "localhost") and not name.startswith("did:")
    ):
        return Subject("host", host_given(name), known=False)
    return Subject("user", name, known=False)


def label(view: View, words: Iterable[tuple[Subject, Word]], *, note: str = "", domain: bool = False) -> None:
    """Publish labels, all or none. On the embedded log their verdicts are out when this returns."""
    if len(note) > MAX_NOTE_LENGTH:
        raise BadCall(f"the note is longer than {MAX_NOTE_LENGTH} characters")
    messages: list[Message] = []
    kinds: set[Kind] = set()
    for (kind, id, _), word in words:
        if domain:
            if kind != "host":
                raise BadCall(f"{id} is a user, and only a host has a domain")
            if not is_address(id) and domain_of(f"any.{id}") != domain_of(id):
                raise BadCall(f"{id} is a public suffix, under which each name is a domain of its own")
            id = domain_of(id)
            messages.append(_rule(id, None if word == "clear" else DomainRule(id, word), block=False))
        messages.append(control_message(kind, id, ManualLabel(id, word, note, domain)))
        kinds.add(kind)
    _publish(view, kinds, messages)


def block(view: View, name: str, *, undo: bool = False) -> str:
    """Stop fetching from a name and every host under it, with no verdict implied. Returns the name as stored."""
    name = host_given(name.removeprefix("*").removeprefix("."))
    view.log.write([_rule(name, None if undo else DomainRule(name, "block"), block=True)])
    return name


def forget(view: View, subject: Subject) -> None:
    """Erase a host's or user's verdict, state and text."""
    kind, id, _ = subject
    before = rb'"user"\s*:\s*"?' if kind == "user" else rb"//"
    naming = re.compile(rb"%b%b(?![\w.-])" % (before, re.escape(id.encode())))
    set_aside = [reject.message()._replace(value=None) for reject in rejects(view) if naming.search(reject.record)]
    urls = [url_message(Forgotten(id)), *_erased_urls(view, id)] if kind == "host" else []
    _publish(
        view,
        {kind},
        [control_message(kind, id, Forget(id, at_once=True)), forgotten_message(kind, id), *urls, *set_aside],
    )
    erase(view, kind, id)


def _erased_urls(view: View, host: str) -> list[Message]:
    """On Kafka, what makes compaction drop a host's URLs. The embedded log is rewritten instead."""
    if not view.settings.kafka:
        return []
    partition = url_message(Forgotten(host)).partition(view.log.partitions(URLS))
    batches = read_span(view.log, URLS, ends={partition: view.log.ends(URLS)[partition]}, limit=20_000)
    keys = {record.key for batch in batches for record in batch.records if is_url_of(host, record)}
    return [Message(URLS, None, key, partition) for key in keys]


def _publish(view: View, kinds: set[Kind], messages: list[Message]) -> None:
    for kind in kinds:
        adopt(view.log, view.settings, kind)
    view.log.write(messages)
    for kind in kinds:
        settle(view.log, view.settings, JUDGES[kind])


def _rule(name: str, rule: DomainRule | None, *, block: bool) -> Message:
    return Message(DOMAINS, msgspec.msgpack.encode(rule) if rule else None, rule_key(name, block=block))


def host_given(name: str) -> str:
    """The host that an argument names."""
    try:
        return host_named(name)
    except BadRecord:
        raise BadCall(f"{name!r} is not a host name or an http URL") from None

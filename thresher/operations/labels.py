"""Manual labels and blocks. Each works from any process, beside any writer."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import msgspec

from thresher.errors import BadCall, BadRecord, ThresherError
from thresher.kinds import KINDS
from thresher.operations.label_history import BY_THIS_USER, LabelOrder, recording
from thresher.operations.user_ids import (
    as_user_id,
    is_account_address,
    is_address_id,
    is_unknown_bluesky_handle,
    user_id_at,
)
from thresher.records.campaigns import PREFIX
from thresher.records.control import ManualLabel, SectionLabels
from thresher.records.labels import LabelOrClear as LabelOrClear
from thresher.records.labels import Target
from thresher.records.links import DomainRule, rule_key
from thresher.records.sections import ROOT, normalised, path_of
from thresher.records.topics import DOMAINS, Message
from thresher.records.verdicts import Kind
from thresher.stream.jobs import CAMPAIGN_JOB, JUDGES, USERS
from thresher.stream.policy import adopt_if_new
from thresher.stream.router import control_message, sketches_message
from thresher.stream.runtime.worker import settle
from thresher.text.profiles import profile_at
from thresher.text.urls import canonical, domain_of, host_named, is_address, is_handle, is_home_page, with_scheme
from thresher.view import View
from thresher.view.campaigns import means_campaign
from thresher.view.verdicts import find, verdict_of

MAX_NOTE_LENGTH = 500
_SECTIONS_AT_ONCE = 300  # so that a record of the longest paths and notes fits a Kafka message


class Subject(NamedTuple):
    kind: Kind
    id: str
    known: bool = True  # it has a verdict
    section: str = ""  # a path of the host, where only that is meant


def identify(view: View, name: str, kind: Kind | None = None) -> Subject:
    """Whom a person means by an id, a URL, a handle or `kind:id`. A new name is a host if it has a dot."""
    prefix, colon, rest = name.strip().partition(":")
    if colon and prefix in KINDS and not _has_prefix_in_id(view, name, kind):
        kind = prefix
        name = rest
    if not (name := name.strip()):
        raise BadCall("the id is empty")
    if kind is None and is_address_id(name):
        kind = "user"
    if kind is None:
        _refuse_campaign(view, name)
    if kind != "host" and (user := user_id_at(view, name)):
        return Subject("user", user, known=verdict_of(view, "user", user) is not None)
    is_like_an_id = is_account_address(name) or not name.startswith("@")
    may_be_id = kind is not None and KINDS[kind].has_handle and is_like_an_id
    by_handle = is_handle(name) and not may_be_id
    if by_handle and kind and not KINDS[kind].has_handle:
        raise BadCall(f"{name} is a user's handle, and no {kind}")
    if verdict := find(view, name, "user" if by_handle else kind):
        return Subject(verdict.kind, verdict.id)
    if name.lower().startswith(PREFIX):
        raise BadCall(f"{name} names a campaign, and no {kind}; only `label` takes one, and without a kind")
    if kind != "host" and is_unknown_bluesky_handle(view, name):
        raise ThresherError(f"no user with the handle {name} has a verdict; give the account's DID")
    if by_handle:
        raise ThresherError(f"no user with the handle {name} has a verdict; give the user's id, as user:ID")
    if kind is None and name.startswith(("#", "＃")):
        raise BadCall(f"{name} is a hashtag, and no host or user; `thresher accounts '{name}'` lists who posts it")
    kind = kind or _likely_kind(name)
    if KINDS[kind].has_domain:
        return Subject(kind, host_given(name), known=False)
    return Subject(kind, as_user_id(name), known=False)


def _has_prefix_in_id(view: View, name: str, kind: Kind | None) -> bool:
    """Whether a name such as `user:7` is itself a user's id. Without a kind, the user `7` comes first."""
    if kind is None:
        is_open = name.startswith("user:") and not verdict_of(view, "user", name.removeprefix("user:"))
    else:
        is_open = kind == "user"
    return is_open and verdict_of(view, "user", name) is not None


def _refuse_campaign(view: View, name: str) -> None:
    if means_campaign(view, name):
        id = name.lower().removeprefix(PREFIX)
        raise BadCall(f"{name} is a campaign: see `thresher campaigns {id}`, or label {PREFIX}{id}")


def identify_to_label(view: View, name: str, kind: Kind | None = None) -> Subject:
    """Like `identify`, but a URL means a section if it ends in a slash, is a profile's, or is a section already."""
    subject = identify(view, name, kind)
    if not KINDS[subject.kind].has_domain:
        return subject
    address = _address_in(name)
    profile = profile_at(address)
    section = _section_at(view, subject.id, address) or (profile.folder if profile else "")
    if profile and not section:
        raise _no_user_at(address, subject.id)
    return subject._replace(section=section)


def identify_to_forget(view: View, name: str, kind: Kind | None = None) -> Subject:
    """Like `identify`, but the address of a profile, a folder or a page never means its whole server."""
    subject = identify(view, name, kind)
    if not KINDS[subject.kind].has_domain:
        return subject
    address = _address_in(name)
    if profile_at(address.rstrip("/")):
        raise _no_user_at(address, subject.id)
    if (url := _url_in(address)) and not is_home_page(url):
        advice = f"to erase that, give {subject.id}"
        raise BadCall(f"{address} is a folder or a page, and only a whole host can be forgotten; {advice}")
    return subject


def users_labelled(view: View, labels: Mapping[str, str]) -> dict[str, str]:
    """The rows of a label file by the ids that `label` would give them to. An unknown handle stays as it is."""
    rows = [(_user_in_file(view, name), given) for name, given in labels.items()]
    _refuse_conflicts(rows, domain=False)
    return {user.id: given for user, given in rows}


def _user_in_file(view: View, name: str) -> Subject:
    if name.startswith("@") and not find(view, name, "user"):
        return Subject("user", as_user_id(name), known=False)
    return identify(view, name, "user")


def _address_in(name: str) -> str:
    return name.strip().removeprefix("host:").strip().removesuffix("*")


def _no_user_at(address: str, host: str) -> ThresherError:
    advice = f"give the user's id, as user:ID, or {host} for the whole host"
    return ThresherError(f"{address} is the address of an account or a post, but of no user with a verdict; {advice}")


def _section_at(view: View, host: str, address: str) -> str:
    """Empty unless the address's path ends in a slash, or is that of a section which the host has."""
    if not (url := _url_in(address)):
        return ""
    path = path_of(url)
    verdict = verdict_of(view, "host", host)
    if f"{path}/" in [section.path for section in (verdict and verdict.sections) or ()]:
        return f"{path}/"
    return path if path.endswith("/") and path != ROOT else ""


def _url_in(address: str) -> str:
    """Empty if it is none."""
    try:
        return canonical(with_scheme(address))
    except BadRecord:
        return ""


def _likely_kind(name: str) -> Kind:
    is_like_a_host = "." in name or "://" in name or name == "localhost"
    return "host" if is_like_a_host and not name.startswith("did:") else "user"


def label(
    view: View,
    labels: Iterable[tuple[Subject, LabelOrClear]],
    *,
    note: str | None = None,
    domain: bool = False,
    order: LabelOrder = BY_THIS_USER,
) -> bool:
    """Publish labels, all or none. Say whether their verdicts are out, which in a shared log takes a worker."""
    _check_note(note)
    labels = list(labels)
    _refuse_conflicts(labels, domain=domain)
    kinds = {subject.kind for subject, _ in labels}
    of_sections: dict[str, list[ManualLabel]] = defaultdict(list)
    with recording(view, order) as recorder:
        for subject, given in labels:
            target = target_of(subject, domain=domain)
            kept_note = recorder.record(target, given, note)
            if target.scope == "section":
                of_sections[subject.id].append(ManualLabel(subject.id, given, kept_note, section=subject.section))
                continue
            if domain:
                recorder.send(_rule(target.id, None if given == "clear" else DomainRule(target.id, given), block=False))
            recorder.send(control_message(subject.kind, target.id, ManualLabel(target.id, given, kept_note, domain)))
        for host, own in of_sections.items():
            for at in range(0, len(own), _SECTIONS_AT_ONCE):
                recorder.send(control_message("host", host, SectionLabels(host, own[at : at + _SECTIONS_AT_ONCE])))
        for kind in kinds:
            adopt_if_new(view.log, view.settings, kind)
    return all(settle(view.log, view.settings, JUDGES[kind]) for kind in kinds)


def target_of(subject: Subject, *, domain: bool) -> Target:
    if domain:
        return Target("domain", domain_to_label(subject.kind, subject.id))
    return Target("section", subject.id + subject.section) if subject.section else Target(subject.kind, subject.id)


def _refuse_conflicts(labels: Iterable[tuple[Subject, str]], *, domain: bool) -> None:
    """Names that differ may mean one target, as two pages of a host do."""
    first_labels: dict[Target, str] = {}
    for subject, given in labels:
        target = target_of(subject._replace(section=normalised(subject.section)), domain=domain)
        if (first := first_labels.setdefault(target, given)) != given:
            raise BadRecord(f"two rows mean the {target.scope} {target.id}, and label it {first} and {given}")


def label_campaign(
    view: View, id: str, given: LabelOrClear, *, note: str | None = None, order: LabelOrder = BY_THIS_USER
) -> bool:
    """Label a campaign, and with it its accounts, now and later. Say whether their verdicts are out."""
    _check_note(note)
    with recording(view, order) as recorder:
        kept_note = recorder.record(Target("campaign", id), given, note)
        recorder.send(sketches_message(ManualLabel(id, given, kept_note)))
    return settle(view.log, view.settings, CAMPAIGN_JOB, USERS)


def _check_note(note: str | None) -> None:
    if note and len(note) > MAX_NOTE_LENGTH:
        raise BadCall(f"the note is longer than {MAX_NOTE_LENGTH} characters")


def domain_to_label(kind: Kind, id: str) -> str:
    if not KINDS[kind].has_domain:
        raise BadCall(f"{id} is a {kind}, and only a host has a domain")
    if not is_address(id) and domain_of(f"any.{id}") != domain_of(id):
        raise BadCall(f"{id} is a public suffix, under which each name is a domain of its own")
    return domain_of(id)


def block(view: View, name: str, *, undo: bool = False) -> str:
    """Stop fetching from a name and every host under it, with no verdict implied. Returns the name as stored."""
    name = host_given(name.removeprefix("*").removeprefix("."))
    view.log.write([_rule(name, None if undo else DomainRule(name, "block"), block=True)])
    return name


def _rule(name: str, rule: DomainRule | None, *, block: bool) -> Message:
    return Message(DOMAINS, msgspec.msgpack.encode(rule) if rule else None, rule_key(name, block=block))


def host_given(name: str) -> str:
    """The host that an argument names."""
    try:
        return host_named(name)
    except BadRecord:
        raise BadCall(f"{name!r} is not a host name or an http URL") from None

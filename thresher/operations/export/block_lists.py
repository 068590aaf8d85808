"""Hosts and accounts as the lists that blockers and Mastodon read."""

import logging
import re
from collections.abc import Collection, Iterable
from typing import BinaryIO

from thresher.kinds import KINDS
from thresher.operations.export.formats import inert
from thresher.records.sections import ROOT
from thresher.records.verdicts import Label, Verdict
from thresher.text.urls import is_address

logger = logging.getLogger(__name__)

MASTODON_ROWS = 20_000  # the most that it imports from one file

_LINES = {"list": "{}\n", "hosts": "0.0.0.0 {}\n", "ublacklist": "*://{}/*\n", "mastodon": "{}\n"}
_MASTODON_HEADER = b"Account address\n"
_PLAIN_NAME = re.compile(r"[a-z0-9_-]+(?:\.[a-z0-9_-]+)+")
_PLAIN_ID = re.compile(r"[@-]?\w[\w.:@-]*")
_ACCOUNT_ADDRESS = re.compile(rf"\w+(?:[.-]+\w+)*@{_PLAIN_NAME.pattern}", re.ASCII | re.IGNORECASE)


def write_block_list(verdicts: Iterable[Verdict], style: str, file: BinaryIO) -> int:
    """One line for each verdict that the list can name. Gives their number."""
    listed = unlisted = 0
    if style == "mastodon":
        file.write(_MASTODON_HEADER)
    for verdict in verdicts:
        name = _host_name(verdict.id, style) if KINDS[verdict.kind].has_domain else _account_name(verdict, style)
        if name:
            file.write(_LINES[style].format(name).encode())
            listed += 1
        else:
            unlisted += 1
    if unlisted:
        cause = "they have no Mastodon address" if style == "mastodon" else "this kind of list cannot name them safely"
        logger.warning("Left out, since %s: %d.", cause, unlisted)
    if style == "mastodon" and listed > MASTODON_ROWS:
        logger.warning("Mastodon imports at most %d accounts from one file: split this one.", MASTODON_ROWS)
    return listed


def write_sections(verdicts: Iterable[Verdict], labels: Collection[Label], style: str, file: BinaryIO) -> int:
    """A rule for each section that is wanted where what holds it is not, and an exception for the reverse.

    Only uBlacklist can name a path, and there an exception outranks every rule. Gives the number of rules.
    """
    listed = unlisted = 0
    for verdict in verdicts:
        wanted = {ROOT: verdict.label in labels} | {each.path: each.label in labels for each in verdict.sections or ()}
        for path, is_wanted in wanted.items():
            around = [wanted[outer] for outer in _folders_above(path) if outer in wanted]
            if not around or is_wanted == around[-1]:
                continue
            is_excepted = is_wanted and any(around)
            if style == "ublacklist" and _host_name(verdict.id, style) and "*" not in path and not is_excepted:
                file.write(f"{'' if is_wanted else '@'}*://{verdict.id}{path}*\n".encode())
                listed += is_wanted
            else:
                unlisted += is_wanted
    if unlisted:
        logger.warning("Sections left out, since this kind of list cannot name their paths: %d.", unlisted)
    return listed


def _folders_above(path: str) -> list[str]:
    """From the root down."""
    return [path[: at + 1] for at, character in enumerate(path[:-1]) if character == "/"]


def _host_name(host: str, style: str) -> str | None:
    """A URL may name a host such as `*.com`, which in a list would block far more."""
    can_list = style != "hosts" if is_address(host) else _PLAIN_NAME.fullmatch(host)
    return host if can_list else None


def _account_name(verdict: Verdict, style: str) -> str | None:
    """An id that had to be altered to stay text would name another account, so it is left out."""
    if style == "mastodon":
        # Mastodon knows an account by the address in its handle. The id has its profile's host, which may be another.
        names = [name.removeprefix("@") for name in (verdict.handle, verdict.id) if name]
        return next(filter(_ACCOUNT_ADDRESS.fullmatch, names), None)
    is_safe = _PLAIN_ID.fullmatch(verdict.id) or (verdict.id.isprintable() and not _has_formula(verdict.id))
    return verdict.id if is_safe else None


def _has_formula(line: str) -> bool:
    """A spreadsheet starts a new cell at each comma."""
    return any(inert(cell) != cell for cell in line.split(","))

"""Which folders of a host are judged apart from it.

One rule holds for a host and for each folder in it. If it looks like spam because of some folders under it, and the
rest of it looks honest, then those folders are the spam. Otherwise it is spam as a whole.
"""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from thresher.classifiers.hosts.reasons import passed_over_reasons
from thresher.classifiers.model import Model, probability, with_odds_times
from thresher.records.control import ManualLabel
from thresher.records.sections import ROOT, normalised, reason_on
from thresher.records.verdicts import Label, Section
from thresher.state.folders import Folders
from thresher.state.host_pages import HostPages
from thresher.state.hosts import HostAggregate
from thresher.state.points import POINTS
from thresher.text.plurals import counted

MOST_SECTIONS = 200  # that the model has found on one host
SURE_SPAM = 0.9  # for a folder of a host that looks normal, where there are many chances to be wrong
SURE_NORMAL = 0.01  # for a folder of a host that looks like spam
HONEST_REST = 0.1
FOREIGN = 0.33  # a folder that is less like its host than this was most likely put there by someone else
FOREIGN_ODDS = 8  # by how much that raises its odds of being spam
_LIKELY = 0.5
_ENOUGH_TO_GENERALISE = 3  # so many spam folders, with nothing else seen beside them, stand for their parent
_ENOUGH_PEOPLE = 10  # the same, where each folder is named as a person's
_EXPLAINED = 3  # sections, in a verdict's reasons
_MARGIN = 1e-6  # only a person's label scores 0 or 1
_PERSONAL = re.compile(r"/(?:[@~]|%40|%7E|(?:u|users?|people|members?|profiles?|sites?|view)/.)", re.IGNORECASE)


class Division(NamedTuple):
    """A host as it is judged."""

    sections: list[Section]
    rest: bytes | None  # the aggregate that the host's own label rests on, if there is anything to go on
    reasons: list[str]  # on the largest sections, and on pages that were no evidence


class SectionFinder:
    """For one host as it stands now."""

    def __init__(self, model: Model, prior: float, host: HostPages, published: Sequence[Section] = ()) -> None:
        self._model = model
        self._prior = prior
        self._folders = host.folders
        self._passed_over = host.passed_over
        self._whole = host.whole
        self._published = {normalised(section.path): section for section in published if not section.is_manual}
        self._scores: dict[frozenset[str], float] = {}

    def stands_out(self, path: str) -> bool:
        """Whether a folder may have become spam, or ceased to be. It is much cheaper than `divide`."""
        return self._is_published(path) or self._is_spam(self._folders.under(path), is_lenient=False)

    def is_plainly_spam(self) -> bool:
        """So few pages may all be one spammer's, so those at the top of the host must look like spam by themselves."""
        folders = list(self._folders.pages)
        if ROOT not in folders:
            return False
        return self._score(folders) >= self._model.thresholds.plain_spam and self._score([ROOT]) > _LIKELY

    def divide(self, labels: Mapping[str, ManualLabel], *, final: bool, is_labelled: bool = False) -> Division:
        """`labels` are a person's, by path. Where the host itself `is_labelled`, the model finds no sections."""
        manual = [self._labelled(path, label) for path, label in labels.items()]
        folders = _outside(self._folders.pages, manual)
        found = [] if is_labelled else self._found(folders, final=final)
        labelled = tuple(map(normalised, labels))
        found = [section for section in found if not normalised(section.path).startswith(labelled)]
        found = sorted(found, key=lambda section: (-section.evidence, section.path))[:MOST_SECTIONS]
        rest = _outside(folders, [section for section in found if section.label != "normal"])
        sections = sorted(manual + found, key=lambda section: section.path)
        largest = sorted(sections, key=lambda section: -section.evidence)[:_EXPLAINED]
        reasons = [self._reason(section, labels.get(section.path)) for section in largest]
        pages = self._folders.pages_in(rest)
        least = self._model.thresholds.least_evidence
        reasons += passed_over_reasons(self._passed_over, self._whole.pages)
        if pages >= least or self._whole.pages < least:
            return Division(sections, self._aggregate(rest) if rest else None, reasons)
        if manual and self._score(rest) > _LIKELY:  # a label on a folder of a spam host does not clear the host
            not_cleared = _outside(self._folders.pages, [each for each in sections if each.label == "normal"])
            return Division(sections, self._aggregate(sorted({*rest, *not_cleared})), reasons)
        return Division(sections, None, [*reasons, f"too little to go on elsewhere: {counted(pages, 'page')}"])

    def _reason(self, section: Section, label: ManualLabel | None) -> str:
        if label:
            return f"{reason_on(section)}is labelled {label.label} by a person" + _after_colon(label.note)
        why = ""
        if folders := self._folders.under(section.path):
            (explanation,) = self._model.explain([self._aggregate(folders)], [section.label])
            why = explanation.reasons[0]
        return f"{reason_on(section)}is judged apart, as {section.label}" + _after_colon(why)

    def _labelled(self, path: str, label: ManualLabel) -> Section:
        is_spam = label.label == "spam"
        return Section(path, "spam" if is_spam else "normal", float(is_spam), self._pages_under(path))

    def _found(self, folders: list[str], *, final: bool) -> list[Section]:
        older = list(filter(self._stays_as_published, self._published.values()))
        folders = _outside(folders, older)
        if folders in ([], [ROOT]):
            return older
        looks_spam = self._score(folders) > _LIKELY
        spam = self._spam_under(ROOT, folders, is_suspect=looks_spam)
        if not looks_spam or self._is_explained(folders, spam, final=final):
            return spam + older
        # Honest folders that only look doubtful beside the spam must not hide that it is foreign.
        foreign = [each for each in spam if each.label == "spam" and self._is_foreign(self._folders.under(each.path))]
        if _outside(folders, foreign) and self._is_explained(folders, foreign, final=final):
            return foreign + older
        return self._normal_under(ROOT, folders) + older

    def _stays_as_published(self, section: Section) -> bool:
        """One whose folder is no longer kept cannot be scored. It stays until most of its pages are outdated."""
        has_counts = self._pages_under(section.path) >= min(section.evidence, POINTS[0])
        return not (has_counts or is_replaced(section, self._folders))

    def _spam_under(self, path: str, folders: list[str], *, is_suspect: bool) -> list[Section]:
        """The spam sections strictly under a path. On a suspect host, less is asked of them.

        A page or two of spam can outweigh many honest ones. Their folder is set apart as unsure until there are more.
        """
        found = []
        for child, own in _by_child(path, folders).items():
            pages = self._folders.pages_in(own)
            if pages < POINTS[0] and not (is_suspect or self._has_published(child)):
                continue
            deeper = self._spam_under(child, own, is_suspect=is_suspect)
            is_spam = self._is_spam(own, is_lenient=is_suspect or self._is_published(child))
            if is_spam and not self._is_explained(own, deeper, final=False):
                is_enough = pages >= self._model.thresholds.least_evidence
                found.append(self._section(child, own, "spam" if is_enough else "unsure"))
            else:
                found += deeper
        return found

    def _is_spam(self, own: list[str], *, is_lenient: bool) -> bool:
        score = self._score(own)
        if score > (_LIKELY if is_lenient else SURE_SPAM):
            return True
        return with_odds_times(FOREIGN_ODDS, score) > _LIKELY and self._is_foreign(own)

    def _is_foreign(self, own: list[str]) -> bool:
        """A site's own folders share its menus, its name and its subject."""
        others = self._folders.pages.keys() - own
        return bool(others) and _likeness(self._folders.sum_of(own), self._folders.sum_of(others)) < FOREIGN

    def _is_explained(self, folders: list[str], spam: list[Section], *, final: bool) -> bool:
        """Whether folders that look like spam together do so only because of these sections."""
        if not spam:
            return False
        are_people = all(_PERSONAL.match(section.path) for section in spam)
        unsure_pages = sum(section.evidence for section in spam if section.label == "unsure")
        if rest := _outside(folders, spam):
            if unsure_pages > self._folders.pages_in(rest) and not are_people:
                return False  # most of its pages are spam, each in a place of its own
            in_sections = [folder for folder in folders if folder not in rest]
            return self._score(rest) <= (_LIKELY if self._is_foreign(in_sections) else HONEST_REST)
        if are_people:
            return len(spam) < _ENOUGH_PEOPLE
        return not (final or unsure_pages or len(spam) >= _ENOUGH_TO_GENERALISE)

    def _normal_under(self, path: str, folders: list[str]) -> list[Section]:
        found = []
        for child, own in _by_child(path, folders).items():
            if self._folders.pages_in(own) < POINTS[0]:
                continue
            if self._score(own) <= (HONEST_REST if self._is_published(child) else SURE_NORMAL):
                found.append(self._section(child, own, "normal"))
            else:
                found += self._normal_under(child, own)
        return found

    def _is_published(self, path: str) -> bool:
        return normalised(path) in self._published

    def _has_published(self, path: str) -> bool:
        return any(published.startswith(normalised(path)) for published in self._published)

    def _section(self, path: str, folders: list[str], label: Label) -> Section:
        score = self._score(folders)
        if label != "normal" and self._is_foreign(folders):
            score = with_odds_times(FOREIGN_ODDS, score)
        score = min(max(score, _MARGIN), 1 - _MARGIN)
        return Section(path, label, score, self._folders.pages_in(folders))

    def _pages_under(self, path: str) -> int:
        return self._folders.pages_in(self._folders.under(path))

    def _score(self, folders: list[str]) -> float:
        key = frozenset(folders)
        if key not in self._scores:
            ratio = self._model.log_ratios([self._aggregate(folders)])[0] if folders else math.nan
            self._scores[key] = probability(ratio, self._prior)
        return self._scores[key]

    def _aggregate(self, folders: list[str]) -> bytes:
        is_whole = len(folders) == len(self._folders.pages)
        return (self._whole if is_whole else self._folders.sum_of(folders)).to_bytes()


def is_replaced(section: Section, folders: Folders) -> bool:
    """Whether most of the pages that a section was found by are gone or rewritten."""
    return 2 * folders.editions.replaced.get(section.path, 0) > section.evidence


def _likeness(first: HostAggregate, second: HostAggregate) -> float:
    """Any two texts of one language share its commonest words, so titles, where both have them, count as much."""
    of_terms = first.terms.likeness(second.terms)
    if not (len(first.titles.hashes) and len(second.titles.hashes)):
        return of_terms
    return (of_terms + first.titles.likeness(second.titles)) / 2


def _by_child(path: str, folders: Iterable[str]) -> dict[str, list[str]]:
    """Folders under a path, by the child of the path that each lies in. A child has the shortest of its spellings.

    >>> _by_child("/", ["/", "/%40ann/2024/", "/@ann/", "/bob/"])
    {'/@ann/': ['/%40ann/2024/', '/@ann/'], '/bob/': ['/bob/']}
    """
    depth = path.count("/")
    children = defaultdict(list)
    for folder in folders:
        if folder.count("/") > depth:
            children[normalised(_ancestor(folder, depth))].append(folder)
    return {_ancestor_of_all(own, depth): own for own in children.values()}


def _ancestor(folder: str, depth: int) -> str:
    return "/".join(folder.split("/")[: depth + 1]) + "/"


def _ancestor_of_all(folders: list[str], depth: int) -> str:
    spellings = sorted(_ancestor(folder, depth) for folder in folders)
    return min(spellings, key=len)


def _outside(folders: Iterable[str], sections: Iterable[Section]) -> list[str]:
    paths = tuple(normalised(section.path) for section in sections)
    return [folder for folder in folders if not normalised(folder).startswith(paths)]


def _after_colon(text: str) -> str:
    return f": {text}" if text else ""

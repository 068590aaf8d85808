"""The two halves meet: the user processors are told which hosts and sections are judged, labelled or listed as spam.

The `ratings` topic holds what they have been told. Whoever finds that out of date sends the difference, so the
order of events does not matter, and what two processes sent at once is put right the next time.
"""

import itertools
from collections.abc import Iterator
from contextlib import closing

from thresher.files.hostlists import UNDER
from thresher.log import Log, Positions
from thresher.records.posts import HostRatings
from thresher.records.sections import normalised
from thresher.records.topics import DOMAINS, LINKS, PAGES, POSTS, RATINGS, Message
from thresher.settings import Settings
from thresher.stream.jobs import HOSTS
from thresher.stream.router import to_every_partition
from thresher.view import View
from thresher.view.domains import RATINGS_TABLE, rules
from thresher.view.links import listed
from thresher.view.verdicts import VERDICTS_TABLE, with_sections

_JUDGED, _LISTED, _DOMAIN_LABELLED, _LABELLED = range(1, 5)  # each outranks those before it
_IN_RECORD = 2000


class RatingRelay:
    def __init__(self, log: Log, settings: Settings) -> None:
        self._log = log
        self._settings = settings
        self._inputs: list[Positions] = []

    def send(self) -> bool:
        """Say whether there was any news. While there are no posts, there is nobody to tell."""
        log = self._log
        inputs = [log.committed(HOSTS.name, PAGES), *map(log.ends, (DOMAINS, LINKS, RATINGS))]
        has_inputs = any(offset for positions in inputs for offset in positions.values())
        if inputs == self._inputs or not has_inputs or not any(log.ends(POSTS).values()):
            return False
        with closing(View(log, self._settings)) as view:
            news = _news(view)
        entries = iter(sorted(news.items()))
        while some := dict(itertools.islice(entries, _IN_RECORD)):
            notes = [Message(RATINGS, b"%d" % rating if rating else None, key.encode()) for key, rating in some.items()]
            log.write([*notes, *to_every_partition(log, POSTS, HostRatings(some))])
        self._inputs = inputs
        return bool(news)


def _news(view: View) -> dict[str, int]:
    view.catch_up(RATINGS_TABLE)
    told = {key.decode(): int(value) for key, value in view.db.execute("SELECT key, value FROM ratings")}
    current = _current_ratings(view)
    return dict.fromkeys(told.keys() - current.keys(), 0) | dict(current.items() - told.items())


def _current_ratings(view: View) -> dict[str, int]:
    """A block implies no verdict, and a verdict of normal by the model clears no listed host."""
    view.catch_up(VERDICTS_TABLE)
    judged = view.db.execute("SELECT id FROM verdicts WHERE kind = 'host' AND label = 'spam'")
    ratings = [(host, _JUDGED) for (host,) in judged]
    ratings += [(entry, _LISTED) for entry in listed(view, "blocked")]
    ratings += [(entry, -_LISTED) for entry in listed(view, "trusted")]
    for rule in rules(view):
        if rule.rule != "block":
            ratings.append((UNDER + rule.name, _DOMAIN_LABELLED if rule.rule == "spam" else -_DOMAIN_LABELLED))
    labelled = view.db.execute("SELECT id, label FROM verdicts WHERE kind = 'host' AND stage = 'manual'")
    ratings += [(host, _LABELLED if label == "spam" else -_LABELLED) for host, label in labelled]
    ratings += sorted(_section_ratings(view), key=lambda pair: abs(pair[1]))
    return {_without_www(entry): rating for entry, rating in ratings}


def _section_ratings(view: View) -> Iterator[tuple[str, int]]:
    """One that is not spam is rated too, since it may lie on a spam host or in a spam section."""
    for verdict in with_sections(view):
        for section in verdict.sections or ():
            rank = _LABELLED if section.is_manual else _JUDGED
            yield verdict.id + normalised(section.path), rank if section.label == "spam" else -rank


def _without_www(entry: str) -> str:
    """As the hosts of posts' links are written."""
    name = entry.removeprefix(UNDER)
    return name.removeprefix("www.") if name.startswith("www.") else entry

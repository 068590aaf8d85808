"""Release 0.1.0 counted revisits, shells and challenges as evidence. On upgrade, those hosts are counted again."""

from collections import Counter
from collections.abc import Iterable, Iterator

from thresher.log.decoding import read_decoded
from thresher.records.control import Close, Forget
from thresher.records.pages import ParsedPage, decode_page_or_forget
from thresher.records.topics import PAGES
from thresher.state.host_pages import AGGREGATE, HostPages
from thresher.state.hosts import pages_in
from thresher.stream.runtime.processor import Context
from thresher.text.non_content import why_not_content
from thresher.text.urls import host_of

# In the store:
_IS_REQUESTED = b"repair"
_TO_JUDGE = b"repaired"  # the hosts that have been counted again, and wait for a new verdict

_HARMFUL = 3  # so many pages that are no content can decide a verdict
_CLOSED_AT_ONCE = 1000


class HostRepair:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._store = context.store

    def request(self) -> None:
        self._store.put(_IS_REQUESTED, b"")

    def recount(self) -> Iterator[None]:
        """The store may be checkpointed at each yield. If the work is cut off, it starts again."""
        if self._store.get(_IS_REQUESTED) is None:
            return
        harmed = self._harmed()
        started = set()
        for name, record in self._history() if harmed else ():
            if name in harmed:
                host = HostPages.open(self._store, name)
                if name not in started or isinstance(record, Forget):
                    host.restart()
                    started.add(name)
                if isinstance(record, ParsedPage):
                    host.add(record)
                host.save()
                yield
        self._store.put(_IS_REQUESTED, None)

    def _harmed(self) -> set[str]:
        """Those whose pages are all still in the log. The others mend when they are next revisited."""
        if waiting := self._waiting():
            return set(waiting)
        pages = Counter[str]()
        harm = Counter[str]()
        for name, record in self._history():
            if isinstance(record, ParsedPage):
                pages[name] += 1
                harm[name] += _HARMFUL if record.visit else why_not_content(record) is not None
        suspects = [name for name, amount in harm.items() if amount >= _HARMFUL]
        harmed = {name for name in suspects if 0 < self._counted(name) <= pages[name]}
        self._keep_waiting(sorted(harmed))
        return harmed

    def _counted(self, host: str) -> int:
        (aggregate,) = self._store.get_many([AGGREGATE + host.encode()], keep=False)
        return pages_in(aggregate) if aggregate else 0

    def _history(self) -> Iterator[tuple[str, ParsedPage | Forget]]:
        ends = {self._context.partition: self._store.offset}
        for _, record in read_decoded(self._context.log, PAGES, decode_page_or_forget, ends):
            if isinstance(record, Forget):
                yield record.id, record
            elif not record.is_error:
                yield host_of(record.url), record

    def closes(self) -> list[Close]:
        """The records that give the repaired hosts their new verdicts."""
        waiting = self._waiting()
        return [Close(waiting[at : at + _CLOSED_AT_ONCE]) for at in range(0, len(waiting), _CLOSED_AT_ONCE)]

    def discard(self, hosts: Iterable[str]) -> None:
        """These have been judged, or forgotten."""
        if waiting := self._waiting():
            self._keep_waiting(sorted(set(waiting).difference(hosts)))

    def _waiting(self) -> list[str]:
        stored = self._store.get(_TO_JUDGE)
        return stored.decode().split() if stored else []

    def _keep_waiting(self, hosts: list[str]) -> None:
        self._store.put(_TO_JUDGE, " ".join(hosts).encode() or None)

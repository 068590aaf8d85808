"""A verdict as a callback gets it."""

from typing import Any

import msgspec

from thresher.records.sections import section_of
from thresher.records.verdicts import Verdict

_OPTIONAL_FIELDS = (*Verdict.__struct_fields__, "section")


class PageVerdict(dict[str, Any]):
    """A dict, so that it can go into an item and any feed export. Its fields are attributes too."""

    def __getattr__(self, name: str) -> Any:
        if name not in self and name not in _OPTIONAL_FIELDS:
            raise AttributeError(name)
        return self.get(name)


def verdict_for(url: str, verdict: Verdict) -> PageVerdict:
    """The host's verdict. For a URL in a section it has that section's path, label, score and evidence."""
    fields = PageVerdict(msgspec.to_builtins(verdict))
    if verdict.sections:
        fields["sections"] = list(map(PageVerdict, fields["sections"]))
    if section := section_of(url, verdict.sections):
        fields.update(section=section.path, label=section.label, score=section.score, evidence=section.evidence)
    return fields

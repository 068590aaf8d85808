"""What an export holds at one moment."""

import hashlib
from collections.abc import Iterator

import numpy as np

from thresher.operations.export.catalog import Catalog
from thresher.operations.export.copies import leave_out_copies
from thresher.operations.export.hosts import HostFilter
from thresher.operations.export.records import PageRecord, TextKind, id_of
from thresher.operations.export.templates import Templates
from thresher.records.public import iso_time
from thresher.records.sections import section_of
from thresher.text.content.dates import date_published
from thresher.text.content.language import language_of
from thresher.text.content.main import MainContent
from thresher.text.non_content import NonContent
from thresher.text.urls import host_of


def records_of(catalog: Catalog, hosts: HostFilter, text_kind: TextKind) -> Iterator[PageRecord]:
    """The pages of a filled catalog that are fit to keep, in the order of the log."""
    leave_out_copies(catalog, Templates(catalog))
    for page, [row_id, canonical, blocks] in catalog.read("Extracting the text", "rowid, canonical, blocks"):
        content = MainContent(page)
        if blocks is not None:
            content.kept = np.frombuffer(blocks, np.bool_)
        text = content.text if text_kind == "main" else page.text
        if not text.strip():
            catalog.db.execute("UPDATE pages SET cause = ? WHERE rowid = ?", (NonContent.EMPTY, row_id))
            continue
        verdict = hosts.verdict_of(host_of(page.url))
        judged = verdict and (section_of(page.url, verdict.sections) or verdict)
        language = language_of(content.prose or text, page.lang)
        yield PageRecord(
            url=page.url,
            text=text,
            time=None if page.time is None else iso_time(page.time),
            status=page.status,
            title=page.title or None,
            lang=language,
            links=page.links or None,
            id=id_of(page.url),
            digest=hashlib.sha256(text.encode()).hexdigest(),
            score=judged.score if judged else None,
            quality=verdict.quality if verdict else None,
            canonical=canonical,
            published=date_published(content, language),
        )

"""`thresher export`: pages without the spam, verdicts and block lists."""

import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import click

from thresher.cli.common import KIND, LABEL, OUTPUT_FILE, Command, current_settings
from thresher.cli.output import print_json, tell
from thresher.errors import BadCall
from thresher.records.verdicts import Kind, Label
from thresher.system.tuning import tune_for_processing
from thresher.text.plurals import counted

if TYPE_CHECKING:
    from thresher.operations.export.records import PageRecord, TextKind
    from thresher.view import View

_BLOCK_LISTS = ("list", "hosts", "ublacklist", "mastodon")
_FORMATS = ("jsonl", "parquet", "csv", *_BLOCK_LISTS)
_KIND_LISTED: dict[str, Kind] = {"hosts": "host", "ublacklist": "host", "mastodon": "user"}
_OTHER_FORMATS = {
    *"tsv xls xlsx ods xml html warc db sqlite pq arrow feather avro".split(),
    *"zip 7z tar tgz zstd lz4 br gzip".split(),
}


@click.command(cls=Command)
@click.argument("what", type=click.Choice(["pages", "verdicts"]), required=False)
@click.option("-o", "--out", type=OUTPUT_FILE, help="Write this file, whole or not at all. It may end in .gz or .zst.")
@click.option("--format", "form", type=click.Choice(_FORMATS), help="[default: by the name of --out, or jsonl]")
@click.option("--json", "as_json", is_flag=True, help="The same as --format jsonl.")
@click.option("--kind", type=KIND, help="Only verdicts of this kind.")
@click.option(
    "--label",
    "labels",
    type=LABEL,
    multiple=True,
    help="Only this label; may be repeated.  [default: normal and unsure for pages, spam for a block list]",
)
@click.option("--include-spam", is_flag=True, help="The pages of spam hosts too.")
@click.option(
    "--since", metavar="TIME", help="Only the pages that are new, changed or gone since, as in 2026-01-31 or 2d."
)
@click.option(
    "--text", type=click.Choice(["main", "all"]), help="A page's main content, or all its text.  [default: main]"
)
def export(
    what: str | None,
    out: Path | None,
    form: str | None,
    as_json: bool,
    kind: Kind | None,
    labels: tuple[Label, ...],
    include_spam: bool,
    since: str | None,
    text: "TextKind | None",
) -> None:
    """Write the crawled pages without the spam, or the verdicts.

    Pages go out as jsonl or parquet. Verdicts go out as those, as csv, or as a block list: of hosts (list, hosts,
    ublacklist) or of accounts (list with --kind user, mastodon).
    """
    from thresher.operations.export.pages import NOT_SPAM, kept_pages, parse_since
    from thresher.view import open_view

    tune_for_processing()
    out = None if out == Path("-") else out
    form = form or ("jsonl" if as_json else _format_named_by(out))
    what = what or ("verdicts" if form in _BLOCK_LISTS else "pages")
    _check_options(what, form, kind, has_page_options=since is not None or text is not None)
    if form == "parquet" and not out and sys.stdout.isatty():
        raise BadCall("Parquet is not for a terminal: name a file with --out")
    start = None if since is None else parse_since(since)
    left_out: Counter[str] = Counter()
    with open_view(current_settings()) as view, _destination(out) as file:
        if what == "pages":
            wanted = (labels or NOT_SPAM) + (("spam",) if include_spam else ())
            pages = kept_pages(view, wanted, text=text or "main", since=start, left_out=left_out)
            written = _write_pages(pages, form, file)
        else:
            written = Counter({None: _write_verdicts(view, kind, labels, form, file)})
    if out or left_out or since or not written.total():
        _summarise(written, what.removesuffix("s"), out, left_out)


def _check_options(what: str, form: str, kind: Kind | None, *, has_page_options: bool) -> None:
    if what == "pages" and (kind or form not in ("jsonl", "parquet")):
        raise BadCall(f"{'--kind' if kind else form} is for verdicts: say `thresher export verdicts`")
    if what == "verdicts" and has_page_options:
        raise BadCall("--since and --text are for pages, not for verdicts")
    if kind and (listed := _KIND_LISTED.get(form, kind)) != kind:
        raise BadCall(f"--format {form} holds {listed}s; for {kind}s give --format list, jsonl, csv or parquet")


def _summarise(written: Counter[str | None], noun: str, out: Path | None, left_out: Counter[str]) -> None:
    """`written` counts the records by their `change`."""
    changes = ", ".join(f"{count:,} {change}" for change, count in written.most_common() if change)
    place = f" to {out}" if out else ""
    tell(f"Exported {counted(written.total(), noun)}{place}" + (f": {changes}." if changes else "."))
    if left_out:
        tell("Left out " + ", ".join(counted(count, cause) for cause, count in left_out.most_common()) + ".")


def _format_named_by(out: Path | None) -> str:
    suffixes = [suffix[1:].lower() for suffix in out.suffixes[-2:]] if out else []
    named = next((form for form in reversed(suffixes) if form in ("jsonl", "parquet", "csv", *_OTHER_FORMATS)), "jsonl")
    if named in _OTHER_FORMATS:
        raise BadCall(f"{out}: export writes no {named}; end the name in .jsonl, .parquet or .csv, or give --format")
    return named


@contextmanager
def _destination(out: Path | None) -> Iterator[BinaryIO]:
    if out is None:
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
    else:
        from thresher.files.writing import whole_file

        with whole_file(out) as file:
            yield file


def _write_pages(pages: Iterator["PageRecord"], form: str, file: BinaryIO) -> Counter[str | None]:
    """Gives their number by `change`."""
    from thresher.operations.export.formats import write_pages_parquet

    written: Counter[str | None] = Counter()
    write = write_pages_parquet if form == "parquet" else print_json
    write(_tallied(pages, written), file)
    return written


def _write_verdicts(view: "View", kind: Kind | None, labels: tuple[Label, ...], form: str, file: BinaryIO) -> int:
    from thresher.operations.export.block_lists import write_block_list, write_sections
    from thresher.operations.export.formats import write_csv, write_verdicts_parquet
    from thresher.view.verdicts import current, with_sections

    if form in _BLOCK_LISTS:
        kind = kind or _KIND_LISTED.get(form, "host")
        labels = labels or ("spam",)
        listed = write_block_list(current(view, kind, labels), form, file)
        listed += write_sections(with_sections(view) if kind == "host" else (), labels, form, file)
        if not listed and form == "list" and kind == "host" and any(current(view, "user", labels, limit=1)):
            tell("This is a list of hosts. For one of accounts, add --kind user.")
        return listed
    written: Counter[str | None] = Counter()
    write = write_csv if form == "csv" else write_verdicts_parquet if form == "parquet" else print_json
    write(_tallied(current(view, kind, labels), written), file)
    return written.total()


def _tallied(records: Iterable[Any], tally: Counter[str | None]) -> Iterator[Any]:
    """Counts the records on their way out."""
    for record in records:
        tally[getattr(record, "change", None)] += 1
        yield record

"""`thresher export`: pages without the spam, verdicts and block lists."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import click

from thresher.cli.common import KIND, LABEL, OUTPUT_FILE, Command, current_settings
from thresher.cli.output import print_json, tell
from thresher.errors import BadCall
from thresher.records.verdicts import Kind, Label
from thresher.text.plurals import counted

if TYPE_CHECKING:
    from thresher.view import View

_BLOCK_LISTS = ("list", "hosts", "ublacklist")
_FORMATS = ("jsonl", "parquet", "csv", *_BLOCK_LISTS)
_OTHER_FORMATS = {"tsv", "xls", "xlsx", "ods", "xml", "html", "warc", "db", "sqlite", "zip", "7z", "tar", "tgz"}


class _Tally:
    """Counts the records on their way out."""

    def __init__(self) -> None:
        self.count = 0

    def __call__(self, records: Iterable[Any]) -> Iterator[Any]:
        for record in records:
            self.count += 1
            yield record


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
def export(
    what: str | None,
    out: Path | None,
    form: str | None,
    as_json: bool,
    kind: Kind | None,
    labels: tuple[Label, ...],
    include_spam: bool,
) -> None:
    """Write the crawled pages without the spam, or the verdicts.

    Pages go out as jsonl or parquet; verdicts as those, as csv, or as a block list (list, hosts, ublacklist).
    """
    from thresher.view import open_view

    out = None if out == Path("-") else out
    form = form or ("jsonl" if as_json else _format_named_by(out))
    what = what or ("verdicts" if form in _BLOCK_LISTS else "pages")
    if what == "pages" and (kind or form not in ("jsonl", "parquet")):
        raise BadCall(f"{'--kind' if kind else form} is for verdicts: say `thresher export verdicts`")
    if form in _BLOCK_LISTS and kind == "user":
        raise BadCall("a block list holds hosts; users can be exported as jsonl, csv or parquet")
    if form == "parquet" and not out and sys.stdout.isatty():
        raise BadCall("Parquet is not for a terminal: name a file with --out")
    with open_view(current_settings()) as view, _destination(out) as file:
        if what == "pages":
            count = _write_pages(view, labels, include_spam, form, file)
        else:
            count = _write_verdicts(view, kind, labels, form, file)
    if out or not count:
        tell(f"Exported {counted(count, what.removesuffix('s'))}" + (f" to {out}." if out else "."))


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


def _write_pages(view: "View", labels: tuple[Label, ...], include_spam: bool, form: str, file: BinaryIO) -> int:
    from thresher.operations.export.formats import write_pages_parquet
    from thresher.operations.export.pages import NOT_SPAM, kept_pages

    write = write_pages_parquet if form == "parquet" else print_json
    wanted, tally = (labels or NOT_SPAM) + (("spam",) if include_spam else ()), _Tally()
    write(tally(kept_pages(view, wanted, as_utf8=form == "parquet")), file)
    return tally.count


def _write_verdicts(view: "View", kind: Kind | None, labels: tuple[Label, ...], form: str, file: BinaryIO) -> int:
    from thresher.operations.export.formats import write_block_list, write_csv, write_verdicts_parquet
    from thresher.view.verdicts import current

    tally = _Tally()
    if form in _BLOCK_LISTS:
        write_block_list(tally(current(view, "host", labels or "spam")), form, file)
    elif form == "csv":
        write_csv(tally(current(view, kind, labels)), file)
    elif form == "parquet":
        write_verdicts_parquet(tally(current(view, kind, labels)), file)
    else:
        print_json(tally(current(view, kind, labels)), file)
    return tally.count

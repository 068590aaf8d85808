"""`thresher trends`: what is rising, or the timeline of a query."""

import itertools
import math
from pathlib import Path
from typing import Any

import click
import msgspec

from thresher.cli.common import DURATION, KIND, QueryCommand, current_settings, json_option
from thresher.cli.options import plot_option
from thresher.cli.output import print_json, print_table, printable
from thresher.errors import BadCall
from thresher.records.trends import ITEMS, LEFT_OUT, Rising, Timeline, Trend
from thresher.text.durations import HOUR, format_duration

_BARS = " ▁▂▃▄▅▆▇█"
_NUMBERS = ("score", "authors", "posts", "pages", *LEFT_OUT.values(), "expected")


@click.command(cls=QueryCommand)
@click.argument("query", nargs=-1)
@click.option("--at", "--to", "--until", metavar="TIME", help="The end of the window or range.  [default: latest data]")
@click.option("--from", "--since", "since", metavar="TIME", help="Its start, in place of --window.")
@click.option("--window", "length", type=DURATION, help="Such as 15m or 2d.  [default: 1h; with a query, all the data]")
@click.option("--top", metavar="N", type=int, default=10, show_default=True, help="How many terms.")
@click.option("--include-spam", is_flag=True, help="Count the authors who are judged spam or automated too.")
@click.option("--kind", type=KIND, help="Only users' posts, or only hosts' pages.")
@plot_option("a chart")
@json_option
def trends(
    query: tuple[str, ...],
    at: str | None,
    since: str | None,
    length: float | None,
    kind: Any,
    plot: Path | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Show what is rising, with the spam taken out.

    With a QUERY, such as 'boston AND (marathon OR "finish line")', show its timeline and the terms that go with it.
    """
    from thresher.analysis.trends import end_of_data, kinds, latest, rising, timeline
    from thresher.records.public import iso_time
    from thresher.text.times import parse_time
    from thresher.view import open_view

    if since and length is not None:
        raise BadCall("give --from or --window, not both")
    start = None if since is None else parse_time(since)
    end = None if at is None else parse_time(at, end_of_day=True)
    default_end = end_of_data if query else latest
    risings, timelines = [], []
    with open_view(current_settings()) as view:
        for each in [kind] if kind else kinds(view) or ["user"]:
            last = default_end(view, each) if end is None else end
            if start is not None and last is not None and start > last:
                raise BadCall(f"the range ends at {iso_time(last)}, before it starts")
            if query:
                first = max(last - length + 1, 0) if length is not None and last else start
                timelines.append(timeline(view, " ".join(query), kind=each, start=first, end=end, **options))
            else:
                risings.append(rising(view, kind=each, at=end, window=_window(start, last, length), **options))
    _show(risings, timelines, options["top"], as_json=as_json)
    if plot:
        from thresher.analysis.trends.chart import draw

        draw(plot, [*risings, *timelines], include_spam=options["include_spam"])


def _window(start: float | None, last: float | None, length: float | None) -> float:
    if start is not None and last:
        return last - start + 1
    return HOUR if length is None else length


def _show(risings: list[Rising], timelines: list[Timeline], top: int, *, as_json: bool) -> None:
    for note in [answer.note for answer in risings] + [answer.note for answer in timelines]:
        if note:
            click.echo(note, err=True)
    matched = [(answer, answer.total) for answer in timelines if answer.total and answer.total.count]
    if as_json:
        rising = [trend for answer in risings for trend in answer.trends]
        print_json(sorted(rising, key=lambda trend: -trend.score)[:top])
        for answer, total in matched:
            extent = {"start": answer.start, "end": answer.end, "step": answer.step, "at_most": answer.at_most}
            print_json([msgspec.to_builtins(total) | extent | {"timeline": answer.points}, *answer.related])
        return
    for rise in risings:
        if rise.trends:
            _print_rising(rise)
    for answer, total in matched:
        _print_timeline(answer, total)


def _print_rising(answer: Rising) -> None:
    """The terms of an event stand together, under its number and with one example."""
    print(f"Rising in {ITEMS[answer.kind]} from {answer.start} to {answer.end}\n")
    rows = []
    by_event = sorted(answer.trends, key=lambda trend: trend.event or 0)
    for _, group in itertools.groupby(by_event, lambda trend: trend.event):
        event = list(group)
        for line, (trend, remark) in enumerate(zip(event, _remarks(event), strict=True)):
            rows.append((None if line else trend.event, *_numbers(trend), f"{trend.expected:,.1f}", remark))
    columns = ("event", "term", "score", "authors", ITEMS[answer.kind], LEFT_OUT[answer.kind], "expected", "example")
    print_table(columns, rows, right=_NUMBERS)
    print()


def _remarks(event: list[Trend]) -> list[str | None]:
    """An example, beside its own term; and, if the event has a row left for them, the terms without a row."""
    shown = next((trend for trend in event if trend.example), None)
    remarks = [trend.example if trend is shown else None for trend in event]
    also = [term for trend in event for term in trend.also][:6]
    if also and None in remarks:
        remarks[remarks.index(None)] = f"with {', '.join(also)}"
    return remarks


def _print_timeline(answer: Timeline, total: Trend) -> None:
    _, _, authors, count, spam = _numbers(total)
    items = ITEMS[answer.kind]
    left_out = LEFT_OUT[answer.kind]
    peak = max(answer.points, key=lambda point: point.count)
    print(printable(f"{total.term}: {count} {items} by {authors} authors; {spam} of all its authors are {left_out}\n"))
    print("".join(_BARS[math.ceil(point.count / peak.count * (len(_BARS) - 1))] for point in answer.points))
    print(f"{answer.start} to {answer.end}, {format_duration(answer.step)} a step")
    print(f"Peak: {_with_error(peak.count, peak.error)} {items} in the step from {peak.time}")
    if total.example:
        print(printable(f"Example: {total.example}"))
    if answer.related:
        print()
        print_table(("goes with", "score", "authors", items, left_out), map(_numbers, answer.related), right=_NUMBERS)
    print()


def _numbers(trend: Trend) -> tuple[str, str, str, str, str]:
    authors = _with_error(trend.authors, trend.authors_error)
    count = _with_error(trend.count, trend.count_error)
    return trend.term, f"{trend.score:.1f}", authors, count, f"{trend.spam:.0%}"


def _with_error(number: int, error: int) -> str:
    return f"{number:,} ±{error:,}" if error else f"{number:,}"

"""`thresher status`."""

from collections.abc import Mapping
from typing import Any

import click

from thresher.cli.common import Command, current_settings, json_option
from thresher.cli.output import print_json, print_rows, print_table


@click.command(cls=Command)
@click.option("--rejects", "list_rejects", is_flag=True, help="List the records that were set aside.")
@json_option
def status(list_rejects: bool, as_json: bool) -> None:
    """Show lag, counts and disk use."""
    from thresher.operations.status import status as take_status
    from thresher.view import open_view
    from thresher.view.reports import rejects

    with open_view(current_settings()) as view:
        if list_rejects:
            rows = (
                {"place": r.place, "cause": r.cause, "record": r.record.decode(errors="replace")} for r in rejects(view)
            )
            print_rows(rows, ["place", "cause"], as_json=as_json)
            return
        now = take_status(view)
    if as_json:
        print_json([now])
        return
    lines = [(f"{kind} verdicts", _listed(labels)) for kind, labels in now.verdicts.items() if any(labels.values())]
    if any(now.campaigns.values()):
        lines.append(("campaigns", _listed(now.campaigns)))
    if crawl := now.counts.get("crawl"):
        running, rate = crawl.pop("running"), crawl.pop("rate")
        lines.append(("crawler", f"running, at {rate:,.1f} pages a second" if running else "not running"))
    lines += [(part, _listed(counts)) for part, counts in now.counts.items()]
    lines += [(f"{kind} model", f"{name}, spam_prior {now.spam_prior[kind]}") for kind, name in now.models.items()]
    lines += [
        ("lag", ", ".join(f"{job} {records:,}" for job, records in now.lag.items())),
        ("set aside", f"{now.rejected:,}" + (" (see --rejects)" if now.rejected else "")),
        ("disk", ", ".join(f"{part} {size / 1e6:,.1f} MB" for part, size in now.disk.items())),
    ]
    print_table(lines[0], lines[1:])


def _listed(counts: Mapping[Any, float]) -> str:
    return ", ".join(f"{count:,.0f} {name.replace('_', ' ')}" for name, count in counts.items())

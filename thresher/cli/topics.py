"""`thresher topics`."""

import click

from thresher.cli.common import Command, current_settings, json_option
from thresher.cli.output import print_json, print_table
from thresher.errors import BadCall


@click.command(cls=Command)
@click.option("--apply", is_flag=True, help="Make the topics that are missing, and configure them all as shown.")
@json_option
def topics(apply: bool, as_json: bool) -> None:
    """Print the Kafka topics and rights that thresher needs.

    No broker is asked, so an administrator can make them from this. Commands that write make missing topics themselves.
    """
    from thresher.log.kafka.plan import RIGHTS, planned

    settings = current_settings()
    partitions = None
    if apply:
        if not settings.kafka:
            raise BadCall("--apply needs a broker: add --kafka HOST:PORT")
        from thresher.log.kafka.topics import apply_plan

        partitions = apply_plan(settings)
    plan = planned(settings, partitions)
    prefix = f"{settings.kafka_prefix}."
    if as_json:
        print_json([*plan, *({"prefix": prefix, **right._asdict()} for right in RIGHTS)])
        return
    rows: list[tuple[str, int | None, str]] = []
    for row in plan:
        first, *others = map("=".join, row.config.items())
        rows.append((row.topic, row.partitions, first))
        rows += [("", None, setting) for setting in others]
    print_table(("topic", "partitions", "configuration"), rows)
    print()
    rights = [(right.resource, prefix, ", ".join(right.operations), right.purpose) for right in RIGHTS]
    print_table(("resource", "prefixed", "operations", "needed for"), rights)

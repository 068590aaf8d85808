"""The status in Prometheus's text format."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from thresher.operations.status import Status

_LEVELS = {  # the counts that can fall; all others only rise
    "queued": "URLs that wait to be fetched.",
    "parked_hosts": "Hosts that are parked as spam.",
    "parked_urls": "URLs of parked hosts: the fetches saved.",
    "rate": "Pages a second.",
    "running": "1 while a crawler runs.",
}


def exposition(status: Status) -> str:
    return generate_latest(_Collector(status)).decode()


class _Collector(NamedTuple):
    status: Status

    def collect(self) -> Iterator[Metric]:
        status = self.status
        verdicts = GaugeMetricFamily("thresher_verdicts", "Current verdicts.", labels=["kind", "label"])
        for kind, counts in status.verdicts.items():
            for label, count in counts.items():
                verdicts.add_metric([kind, label], count)
        yield verdicts
        yield _gauge("thresher_lag_records", "Records that wait for a processor.", "job", status.lag)
        yield _gauge("thresher_disk_bytes", "Bytes in the data directory, and bytes free.", "part", status.disk)
        yield GaugeMetricFamily("thresher_rejected_records", "Bad records that were set aside.", status.rejected)
        for part, totals in status.counts.items():
            for name, value in totals.items():
                family = GaugeMetricFamily if name in _LEVELS else CounterMetricFamily
                yield family(f"thresher_{part}_{name}", _LEVELS.get(name, f"Running total of {name}."), value)


def _gauge(name: str, meaning: str, label: str, values: Mapping[str, float]) -> Metric:
    family = GaugeMetricFamily(name, meaning, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family

"""Fine-tuning the host model in force on the manual labels in a data directory."""

import heapq
import logging
from collections import Counter
from collections.abc import Iterable, Mapping

from xxhash import xxh3_64_intdigest

from thresher.classifiers.files import ModelFile
from thresher.classifiers.hosts.model import HostModel
from thresher.classifiers.hosts.training.fine_tuning import SPAM_OR_NORMAL, FineTuner, TuningResult
from thresher.errors import ThresherError
from thresher.operations.recount import JudgedBy, recount
from thresher.records.verdicts import Kind
from thresher.stream.policy import model_in_force, policies, prior_in_force
from thresher.text.urls import domain_of
from thresher.view import View
from thresher.view.verdicts import VERDICTS_TABLE

logger = logging.getLogger(__name__)

MOST_LABELS = 5000
UNLABELLED = 200  # the size of the sample of hosts with no label


def learn(view: View, more_labels: Mapping[str, str] | None = None) -> tuple[ModelFile, list[TuningResult]]:
    """A new model, and how it did on labels that were held out. `more_labels` may name further classes."""
    labels, unlabelled = labels_and_sample(view, "host", UNLABELLED)
    labels = _at_most(view, labels | dict(more_labels or {}))
    if not labels:
        raise ThresherError(
            "no host here has been labelled; label some with `thresher review` or `thresher label`, "
            "or give files of pages and --labels"
        )
    in_force = model_in_force(view.log, "host")
    prior = prior_in_force(view.settings, policies(view.log, "host"))
    judged_by = JudgedBy(HostModel(in_force), prior, is_labelled=True)
    batches = recount(view.log, view.settings, "host", labels.keys() | unlabelled, judged_by)
    aggregates = {key.id: key.judged.aggregate for batch in batches for key in batch if key.judged.aggregate}
    tuner = FineTuner(aggregates, labels)
    if missing := sorted(labels.keys() - set(tuner.hosts.tolist())):
        logger.warning("Labelled hosts with no text in this data: %d, such as %s.", len(missing), missing[0])
    file, results = tuner.add_classes(in_force)
    if not set(SPAM_OR_NORMAL).isdisjoint(tuner.labels.tolist()):
        file, result = tuner.add_residual(file, view.log.identity, prior)
        results.insert(0, result)
    return file, results


def labels_and_sample(view: View, kind: Kind, size: int) -> tuple[dict[str, str], list[str]]:
    """The manual labels, and a fixed sample of the keys that have none."""
    view.catch_up(VERDICTS_TABLE)
    labels = dict(view.db.execute("SELECT id, label FROM verdicts WHERE kind = ? AND stage = 'manual'", (kind,)))
    others = view.db.execute("SELECT id FROM verdicts WHERE kind = ? AND stage != 'manual'", (kind,))
    return labels, shuffled((id for (id,) in others), size)


def _at_most(view: View, labels: dict[str, str]) -> dict[str, str]:
    """Past the limit, hosts are taken from the domains in round-robin order. Those that were never seen come last."""
    if len(labels) <= MOST_LABELS:
        return labels
    logger.warning("Learning from %s of the %s labelled hosts.", f"{MOST_LABELS:,}", f"{len(labels):,}")
    turns = Counter[str]()
    turn_of = {}
    for host in shuffled(labels, len(labels)):
        turn_of[host] = turns[domain_of(host)]
        turns[domain_of(host)] += 1
    seen = {id for (id,) in view.db.execute("SELECT id FROM verdicts WHERE kind = 'host' AND evidence")}
    in_order = sorted(turn_of, key=lambda host: (host not in seen, turn_of[host]))
    return {host: labels[host] for host in in_order[:MOST_LABELS]}


def shuffled(ids: Iterable[str], count: int) -> list[str]:
    return heapq.nsmallest(count, ids, key=lambda id: xxh3_64_intdigest(id.encode()))

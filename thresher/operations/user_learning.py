"""Fine-tuning the user model in force on the manual labels in a data directory."""

import logging
from collections.abc import Collection, Mapping

from thresher.classifiers.files import ModelFile
from thresher.classifiers.hosts.training.fine_tuning import TuningResult
from thresher.classifiers.users.training.fine_tuning import fine_tune
from thresher.errors import ThresherError
from thresher.operations.learning import MOST_LABELS, labels_and_sample, shuffled
from thresher.operations.recount import recount
from thresher.records.labels import Target
from thresher.stream.policy import model_in_force, policies, prior_in_force
from thresher.view import View
from thresher.view.labels import LABEL_TABLES, label_in_force

logger = logging.getLogger(__name__)

UNLABELLED = 2000  # the size of the sample of users with no label


def learn_users(view: View, more_labels: Mapping[str, str]) -> tuple[ModelFile, TuningResult]:
    """A new model, and how it did on labels that were held out."""
    labels, unlabelled = labels_and_sample(view, "user", UNLABELLED)
    labels |= more_labels
    if not labels:
        raise ThresherError(
            "no user here has been labelled; label some with `thresher review` or `thresher label`, "
            "or give files of posts and --labels. `thresher model use default` undoes what was learnt before"
        )
    batches = recount(view.log, view.settings, "user", labels.keys() | unlabelled)
    aggregates = {key.id: key.aggregate for batch in batches for key in batch}
    if missing := sorted(labels.keys() - aggregates.keys()):
        logger.warning("Labelled users with no posts in this data: %d, such as %s.", len(missing), missing[0])
    labels = {id: label for id, label in labels.items() if id in aggregates}
    if len(labels) > MOST_LABELS:
        logger.warning("Learning from %s of the %s labelled users.", f"{MOST_LABELS:,}", f"{len(labels):,}")
        labels = {id: labels[id] for id in _most_telling(view, labels, more_labels)}
        aggregates = {id: aggregates[id] for id in [*labels, *unlabelled] if id in aggregates}
    prior = prior_in_force(view.settings, policies(view.log, "user"))
    return fine_tune(model_in_force(view.log, "user"), aggregates, labels, prior)


def _most_telling(view: View, labelled: Collection[str], given: Collection[str]) -> list[str]:
    """Those with a label of their own come before the many alike accounts of a labelled campaign."""
    with view.caught_up(*LABEL_TABLES):
        own = {id for id in labelled if id in given or label_in_force(view, Target("user", id))}
    return sorted(shuffled(labelled, len(labelled)), key=lambda id: id not in own)[:MOST_LABELS]

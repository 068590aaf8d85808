"""Fine-tuning the user model in force on the manual labels in a data directory."""

import logging
from collections.abc import Mapping

from thresher.classifiers.files import ModelFile
from thresher.classifiers.hosts.training.fine_tuning import TuningResult
from thresher.classifiers.users.training.fine_tuning import fine_tune
from thresher.errors import ThresherError
from thresher.operations.learning import MOST_LABELS, labels_and_sample, shuffled
from thresher.operations.recount import recount
from thresher.stream.policy import model_in_force, policies, prior_in_force
from thresher.view import View

logger = logging.getLogger(__name__)

UNLABELLED = 2000  # the size of the sample of users with no label


def learn_users(view: View, more_labels: Mapping[str, str]) -> tuple[ModelFile, TuningResult]:
    """A new model, and how it did on labels that were held out."""
    labels, unlabelled = labels_and_sample(view, "user", UNLABELLED)
    labels |= more_labels
    if not labels:
        raise ThresherError(
            "no user here has been labelled; label some with `thresher review` or `thresher label`, "
            "or give files of posts and --labels"
        )
    if len(labels) > MOST_LABELS:
        logger.warning("Learning from %s of the %s labelled users.", f"{MOST_LABELS:,}", f"{len(labels):,}")
        labels = {id: labels[id] for id in shuffled(labels, MOST_LABELS)}
    batches = recount(view.log, view.settings, "user", labels.keys() | unlabelled)
    aggregates = {key.id: key.aggregate for batch in batches for key in batch}
    if missing := sorted(labels.keys() - aggregates.keys()):
        logger.warning("Labelled users with no posts in this data: %d, such as %s.", len(missing), missing[0])
    prior = prior_in_force(view.settings, policies(view.log, "user"))
    return fine_tune(model_in_force(view.log, "user"), aggregates, labels, prior)

"""The user model as it is served: trees and a Mahalanobis distance on behaviour, and SSDM on terms."""

from collections.abc import Sequence

from thresher.classifiers.files import ModelFile
from thresher.classifiers.model import Thresholds
from thresher.classifiers.users.ensemble import UserEnsemble
from thresher.classifiers.users.features import behaviour
from thresher.classifiers.users.reasons import UserExplainer, add_profile
from thresher.errors import ThresherError
from thresher.records.verdicts import Explanation, Label
from thresher.state.arrays import Singles
from thresher.state.users.aggregate import Joined, posts_in, profile_of

_AT_ONCE = 512


class UserModel:
    def __init__(self, file: ModelFile) -> None:
        if file.kind != "user":
            raise ThresherError(f"this is a model of {file.kind}s, not of users")
        try:
            self._ensemble = ensemble = UserEnsemble(file.header, file.arrays)
        except (KeyError, ValueError) as error:
            raise ThresherError(f"this is not a whole user model: {error}") from error
        self.header = ensemble.header
        self.thresholds = Thresholds(self.header.least_evidence)
        spellings = ensemble.vocabulary.spellings
        self._explainer = UserExplainer(self.header.spam_means, ensemble.typical, spellings, ensemble.weights)

    def log_ratios(self, aggregates: Sequence[bytes]) -> list[float]:
        ratios: list[float] = []
        for first in range(0, len(aggregates), _AT_ONCE):
            ratios += self._ensemble.log_ratios(*self._read(aggregates[first : first + _AT_ONCE])).tolist()
        return ratios

    def _read(self, aggregates: Sequence[bytes]) -> tuple[Joined, Singles]:
        joined = Joined.of(aggregates)
        return joined, behaviour(joined, aggregates if self.header.reads_follows else None)

    def explain(self, aggregates: Sequence[bytes], labels: Sequence[Label]) -> list[Explanation]:
        """Users with too few posts for a label, as most on a live feed are, get their profile and no analysis."""
        explanations = [Explanation([]) for _ in aggregates]
        judged = [at for at, blob in enumerate(aggregates) if posts_in(blob) >= self.header.least_evidence]
        for first in range(0, len(judged), _AT_ONCE):
            batch = judged[first : first + _AT_ONCE]
            joined, rows = self._read([aggregates[at] for at in batch])
            vectors = self._ensemble.vocabulary.vectors(joined)
            pulls = self._ensemble.contributions(rows)
            is_foreign = self._ensemble.foreignness(rows, vectors) > 0.5
            found = self._explainer.explain([labels[at] for at in batch], rows, vectors, pulls, is_foreign)
            for at, explanation in zip(batch, found, strict=True):
                explanations[at] = explanation
        for explanation, aggregate in zip(explanations, aggregates, strict=True):
            add_profile(explanation, profile_of(aggregate))
        return explanations

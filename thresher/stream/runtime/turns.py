"""Which of a worker's runners take a step."""

import time
from collections.abc import Sequence

from thresher.log import Log
from thresher.stream.jobs import CAMPAIGN_JOB, USERS, lag
from thresher.stream.runtime.runner import Runner
from thresher.system.timer import Every

_CAMPAIGN_SECONDS = 2  # the longest that campaigns wait
_PAUSE_SECONDS = 0.1  # a backlog of posts has not ended with a shorter one


class Turns:
    """A group is judged again at every step that touches it. So behind a backlog of posts, campaigns take fewer."""

    def __init__(self, log: Log, runners: Sequence[Runner]) -> None:
        self._log = log
        self._runners = runners
        self._users = [runner for runner in runners if runner.job == USERS]
        self._campaign_turns = Every(_CAMPAIGN_SECONDS)

    def step(self) -> bool:
        """Say whether there was anything to do."""
        return sum(runner.step() for runner in self._runners if not self._may_wait(runner)) > 0

    def _may_wait(self, runner: Runner) -> bool:
        if runner.job != CAMPAIGN_JOB:
            return False
        is_backed_up = any(time.monotonic() - users.last_backlog < _PAUSE_SECONDS for users in self._users)
        has_room = is_backed_up and lag(self._log, CAMPAIGN_JOB) < CAMPAIGN_JOB.batch_records
        return has_room and not self._campaign_turns.is_due()

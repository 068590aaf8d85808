"""The processors that a worker can run. Each is imported only by a process that comes to own a partition."""

from collections.abc import Callable, Iterable
from pkgutil import resolve_name

from thresher.kinds import KINDS
from thresher.log import Log, behind
from thresher.records.topics import INBOX, PAGES, POSTS, SKETCHES, VERDICTS
from thresher.records.verdicts import Kind
from thresher.stream.runtime.processor import Context, Job, Processor
from thresher.text.plurals import counted

_INBOX_RECORDS = 25_000  # they are single posts, where other topics hold them by the hundred
_SKETCH_RECORDS = 800  # about 50,000 posts. Fewer would take less memory, but have their groups judged more often
_CAMPAIGNS_SHARE = 0.25  # of `memory_mb`; the user processor, which runs beside it, has the rest


def _lazily(processor: str) -> Callable[[Context], Processor]:
    return lambda context: resolve_name(f"thresher.stream.{processor}")(context)


ROUTER = Job("router", INBOX, _lazily("inbox:InboxProcessor"), batch_records=_INBOX_RECORDS)
HOSTS = Job(KINDS["host"].group, PAGES, _lazily("hosts:HostProcessor"))
USERS = Job(KINDS["user"].group, POSTS, _lazily("users:UserProcessor"), 1 - _CAMPAIGNS_SHARE)
CAMPAIGN_JOB = Job(
    "campaigns", SKETCHES, _lazily("campaigns.processor:CampaignProcessor"), _CAMPAIGNS_SHARE, _SKETCH_RECORDS
)

JOBS = {job.name: job for job in (ROUTER, HOSTS, USERS, CAMPAIGN_JOB)}
JUDGES: dict[Kind, Job] = {"host": HOSTS, "user": USERS}


def lag(log: Log, job: Job) -> int:
    """How many records wait for a job."""
    return behind(log.committed(job.name, job.topic), log.ends(job.topic))


def with_partners(jobs: Iterable[Job]) -> list[Job]:
    """The user processor and the campaign processor feed each other, so whoever runs the one runs the other."""
    jobs = list(jobs)
    return [*jobs, CAMPAIGN_JOB] if USERS in jobs and CAMPAIGN_JOB not in jobs else jobs


def backlog(log: Log, job: Job) -> str:
    """For a line of progress. Closing and re-scoring take few records, so the verdicts show how far they are."""
    verdicts = counted(sum(log.ends(VERDICTS).values()), "verdict")
    return f"Judging: {verdicts} in all, and {counted(lag(log, job), 'log record')} to go"


def is_drained(log: Log, jobs: Iterable[Job]) -> bool:
    """Whether no record waits. All positions are read before any end, since one job may be writing for another."""
    positions = [(job, log.committed(job.name, job.topic)) for job in with_partners(jobs)]
    return not any(behind(committed, log.ends(job.topic)) for job, committed in positions)

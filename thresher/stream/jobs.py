"""The processors that a worker can run. Each is imported only by a process that comes to own a partition."""

from collections.abc import Iterable
from pkgutil import resolve_name

from thresher.log import Log, behind
from thresher.records.topics import INBOX, PAGES, POSTS, SKETCHES, VERDICTS, Topic
from thresher.records.verdicts import Kind
from thresher.stream.runtime.processor import Job
from thresher.text.plurals import counted


def _job(name: str, topic: Topic, processor: str, memory_share: float = 1) -> Job:
    return Job(name, topic, lambda context: resolve_name(processor)(context), memory_share)


ROUTER = _job("router", INBOX, "thresher.stream.inbox:InboxProcessor")
HOSTS = _job("hosts", PAGES, "thresher.stream.hosts:HostProcessor")
USERS = _job("users", POSTS, "thresher.stream.users:UserProcessor")
CAMPAIGN_JOB = _job("campaigns", SKETCHES, "thresher.stream.campaigns.processor:CampaignProcessor", memory_share=0.25)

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

"""The processors that a worker can run. Each is imported only by a process that comes to own a partition."""

from pkgutil import resolve_name

from thresher.log import Log, behind
from thresher.records.topics import INBOX, PAGES, POSTS, Topic
from thresher.records.verdicts import Kind
from thresher.stream.runtime.processor import Job


def _job(name: str, topic: Topic, processor: str) -> Job:
    return Job(name, topic, lambda context: resolve_name(processor)(context))


ROUTER = _job("router", INBOX, "thresher.stream.inbox:InboxProcessor")
HOSTS = _job("hosts", PAGES, "thresher.stream.hosts:HostProcessor")
USERS = _job("users", POSTS, "thresher.stream.users:UserProcessor")

JOBS = {job.name: job for job in (ROUTER, HOSTS, USERS)}
JUDGES: dict[Kind, Job] = {"host": HOSTS, "user": USERS}


def lag(log: Log, job: Job) -> int:
    """How many records wait for a job."""
    return behind(log.committed(job.name, job.topic), log.ends(job.topic))

"""A static site in a git repository, as page records in the order in which a crawl would find them."""

import random
import re
import subprocess
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote, unquote

from w3lib.encoding import html_to_unicode

from thresher.records.public import Page
from thresher.records.sections import path_of
from thresher.text.page import parse_html
from thresher.text.urls import host_of

ORIGIN = "https://github.com"
MOST_PAGES = 130
_LARGEST_PAGE = 400_000  # bytes
_HOME = "index.html"
_USUAL_FOLDERS = ("", "docs/", "public/", "_site/", "dist/", "site/", "www/")
_NO_PAGES = {"node_modules", "vendor", "assets", "hts-cache", "cdn-cgi", "feed", "wp-json", "wp-includes", "wp-admin"}
_TEMPLATE_STARTS = (b"---", b"{%", b"{{")


class Commit:
    """The files of one commit. Nothing is checked out, and nothing in the repository is run."""

    def __init__(self, clone: Path, name: str) -> None:
        self._clone = clone
        self._name = name
        self.files = set(self._git("ls-tree", "-r", "-z", "--name-only", name).decode(errors="replace").split("\0"))

    def read(self, file: str) -> bytes:
        """Empty if the clone lacks it."""
        try:
            return self._git("cat-file", "blob", f"{self._name}:{file}")
        except subprocess.CalledProcessError:
            return b""

    def _git(self, *arguments: str) -> bytes:
        return subprocess.run(["git", "-C", self._clone, *arguments], capture_output=True, check=True).stdout


def cloned(repository: str, clones: Path, origin: str) -> Path:
    """The clone of `owner/name`, which is made if it is not there."""
    clone = clones / repository
    if not clone.exists():
        command = ["git", "-c", "credential.interactive=never", "clone", "--bare", f"{origin}/{repository}", str(clone)]
        subprocess.run(command, capture_output=True, check=True, stdin=subprocess.DEVNULL)
    return clone


def pack(commit: Commit, repository: str, folder: str, host: str) -> Iterator[Page]:
    """The site is moved to the root of `host`. Pages that its links reach come first, and then the rest."""
    roots = (f"{folder}/",) if folder else _USUAL_FOLDERS
    root = next((root for root in roots if root + _HOME in commit.files), roots[0])
    unseen = {file.removeprefix(root) for file in commit.files if file.startswith(root) and _is_page(file)}
    own_address = _own_address(commit.read(f"{root}CNAME"), repository)
    unlinked = random.Random(0).sample(sorted(unseen), len(unseen))
    queue = deque([_HOME])
    count = 0
    while (queue or unlinked) and count < MOST_PAGES:
        file = queue.popleft() if queue else unlinked.pop()
        if file not in unseen:
            continue
        unseen.remove(file)
        data = commit.read(root + file)
        if not 0 < len(data) <= _LARGEST_PAGE or data.lstrip().startswith(_TEMPLATE_STARTS):
            continue
        url = f"https://{host}/{quote(file.removesuffix(_HOME))}"
        html = own_address.sub(f"https://{host}", html_to_unicode(None, data)[1])
        yield Page(url, html)
        count += 1
        for link in parse_html(url, html).links:
            if host_of(link) == host:
                path = unquote(path_of(link)).strip("/")
                queue += (path, f"{path}.html", f"{path}/{_HOME}")


def _is_page(file: str) -> bool:
    return file.lower().endswith((".html", ".htm")) and _NO_PAGES.isdisjoint(file.split("/"))


def _own_address(cname: bytes, repository: str) -> re.Pattern[str]:
    """What starts a link from the site to itself: its own domain, or its place on GitHub Pages."""
    owner, name = map(re.escape, repository.split("/"))
    domains = [re.escape(domain.removeprefix("www.")) for domain in cname.decode(errors="replace").split()[:1]]
    addresses = "|".join([*domains, rf"{owner}\.github\.io(?:/{name})?"])
    absolute = rf"(?:https?:)?//(?:www\.)?(?:{addresses})(?![\w.-])"
    under_its_name = rf"""(?<=href=["'])/{name}(?=/)"""
    return re.compile(f"{absolute}|{under_its_name}", re.IGNORECASE)

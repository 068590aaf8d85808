import csv
import subprocess

from tests.hosts import WORDS, counted, labelled_sites, site
from thresher.classifiers.hosts import HostModel
from training import hosts
from training.host_data import Site, read_sites
from training.host_packing import Commit, pack


def committed(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    git = ["git", "-C", folder, "-c", "user.name=Test", "-c", "user.email=test@example.org"]
    for arguments in (["init"], ["add", "."], ["commit", "-m", "Pages"], ["rev-parse", "HEAD"]):
        output = subprocess.run([*git, *arguments], capture_output=True, check=True, text=True).stdout
    return output.strip()


def test_a_site_is_packed_in_crawl_order_with_its_own_links_moved(tmp_path):
    files = {
        "docs/index.html": '<a href="https://www.mill.example/z/">Z</a> <a href="/shop/b">B</a>',
        "docs/CNAME": "mill.example",
        "docs/a.html": "Unlinked",
        "docs/b.html": "B",
        "docs/z/index.html": "Z",
        "docs/layout.html": "---\ntitle: A template",
    }
    pages = list(pack(Commit(tmp_path, committed(tmp_path, files)), "ann/shop", "", "w.test"))
    assert [page.url.removeprefix("https://w.test") for page in pages] == ["/", "/z/", "/b.html", "/a.html"]
    assert "mill.example" not in pages[0].html


def test_one_command_clones_the_listed_sites_and_trains_on_those_that_still_exist(tmp_path, caplog):
    pages, labels = labelled_sites(4, 4)
    files = {f"{page.url.removeprefix('http://')}.html": f"<p>{page.text}" for page in pages}
    commit = committed(tmp_path / "origin" / "ann" / "sites", files)
    sites = [Site(id, "ann/sites", commit, id, label, "model", id, "train", "", "", "") for id, label in labels.items()]
    with (tmp_path / "sites.csv").open("w", newline="") as file:
        csv.writer(file).writerows([Site._fields, *sites, sites[0]._replace(id="gone.test", repository="ann/gone")])
    hosts.main([f"--{name}={tmp_path / name}" for name in ("origin", "clones", "out")] + [f"--sites={file.name}"])
    aggregates = [counted(site("new.test", WORDS[label])).to_bytes() for label in ("normal", "spam")]
    normal, spam = HostModel.load(tmp_path / "out").log_ratios(aggregates)
    assert normal < 0 < spam and "ann/gone" in caplog.text


def test_no_operator_is_in_two_splits():
    splits = [{site.operator for site in read_sites() if site.split == split} for split in ("train", "test", "check")]
    assert all(splits)
    assert len(set().union(*splits)) == sum(map(len, splits))

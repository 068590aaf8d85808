from pathlib import Path

import pytest

from thresher.errors import BadCall
from thresher.settings import Settings


def test_options_override_the_environment_which_overrides_the_file(monkeypatch):
    Path("thresher.toml").write_text('\ufeffdelay = 2\nMax-Pages = 5\nsteer = false\ndata = "here"\r\n')
    monkeypatch.setenv("THRESHER_DELAY", "3.5")
    monkeypatch.setenv("THRESHER_MAX_PAGES", "6")
    monkeypatch.setenv("THRESHER_EXCLUDE", "[ab]+")
    found = Settings.load(max_pages=7, contact=None)
    assert (found.delay, found.max_pages, found.steer, found.data, found.exclude) == (
        3.5,
        7,
        False,
        Path("here"),
        ("[ab]+",),
    )


@pytest.mark.parametrize(
    "text, message",
    [
        ("dealy = 1", "no setting called 'dealy'; did you mean delay"),
        ("delay = -1", "bad value for delay"),
        ("\ndelay = one\n", "line 2"),
    ],
)
def test_a_bad_file_is_named_with_the_cause(text, message):
    Path("thresher.toml").write_text(text)
    with pytest.raises(BadCall, match=rf"thresher\.toml.*{message}"):
        Settings.load()


def test_a_bad_variable_is_named(monkeypatch):
    monkeypatch.setenv("THRESHER_SPAM_PRIOR", "1")
    with pytest.raises(BadCall, match="THRESHER_SPAM_PRIOR"):
        Settings.load()


def test_a_misspelt_variable_is_named_and_the_other_variables_of_ours_are_not(thresher):
    names = ("DATA_DIR", "SPAMPRIOR", "TOKEN", "X_URL", "BLUESKY_URL", "MASTODON_URL", "PARK")
    assert thresher("block", env={f"THRESHER_{name}": "1" for name in names}).stderr.splitlines() == [
        "THRESHER_DATA_DIR is no setting, and is ignored. Did you mean THRESHER_DATA?",
        "THRESHER_SPAMPRIOR is no setting, and is ignored. Did you mean THRESHER_SPAM_PRIOR?",
    ]


def test_a_tilde_is_the_home_directory_where_no_shell_has_read_it(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    Path("thresher.toml").write_text('data = "~/crawl"')
    assert Settings.load().data == tmp_path / "crawl"


@pytest.mark.parametrize(
    ("text", "patterns"),
    [("[]", ()), ('[ "/login" ]', ("/login",)), ('\n[\n"a",\n"b"]', ("a", "b")), ("[]a]", ("[]a]",))],
)
def test_a_list_in_a_variable_may_be_empty_or_spaced(monkeypatch, text, patterns):
    monkeypatch.setenv("THRESHER_EXCLUDE", text)
    assert Settings.load().exclude == patterns

import pytest

from tests.made import publish, verdict
from thresher.errors import ThresherError
from thresher.operations.labels import Subject, identify, identify_to_label
from thresher.view import open_view


def test_a_handle_at_a_server_never_means_that_server(settings):
    with open_view(settings, create=True) as view:
        publish(view.log, verdict("m.example"), verdict("7", kind="user", handle="ann@m.example"))
        assert identify(view, "ann@m.example") == Subject("user", "7")
        assert identify(view, "https://m.example/@ann") == Subject("user", "7")
        assert identify(view, "https://m.example/about") == Subject("host", "m.example")
        assert identify(view, "user:bo@m.example") == Subject("user", "bo@m.example", known=False)
        for name in ("bo@m.example", "host:bo@m.example"):
            with pytest.raises(ThresherError, match="handle"):
                identify(view, name)


@pytest.mark.parametrize(
    ("name", "meant"),
    [
        ("https://m.example/@ann/1234", Subject("user", "7")),
        ("https://x.com/Bo/status/5?s=20", Subject("user", "8")),
        ("https://m.example/@stranger", Subject("host", "m.example", section="/@stranger/")),
        ("https://m.example/@stranger?page=2", Subject("host", "m.example", section="/@stranger/")),
        ("host:m.example/@ann", Subject("host", "m.example", section="/@ann/")),
    ],
)
def test_a_label_on_a_profile_never_reaches_its_whole_server(settings, name, meant):
    with open_view(settings, create=True) as view:
        users = verdict("7", kind="user", handle="ann@m.example"), verdict("8", kind="user", handle="bo")
        publish(view.log, verdict("m.example"), *users)
        assert identify_to_label(view, name) == meant

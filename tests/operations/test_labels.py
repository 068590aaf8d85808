import pytest

from tests.made import publish, verdict
from thresher.errors import ThresherError
from thresher.operations.labels import Subject, identify
from thresher.view import open_view


def test_a_handle_at_a_server_never_means_that_server(settings):
    with open_view(settings, create=True) as view:
        publish(view.log, verdict("m.example"), verdict("7", kind="user", handle="ann@m.example"))
        assert identify(view, "ann@m.example") == Subject("user", "7")
        assert identify(view, "https://m.example/@ann") == Subject("host", "m.example")
        assert identify(view, "user:bo@m.example") == Subject("user", "bo@m.example", known=False)
        for name in ("bo@m.example", "host:bo@m.example"):
            with pytest.raises(ThresherError, match="handle"):
                identify(view, name)

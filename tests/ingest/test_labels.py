"""Label files in which more than one column could be the id."""

from pathlib import Path

import pytest

from thresher.errors import ThresherError
from thresher.ingest.labels import read_labels


def ids_in(table, kind=None):
    Path("labels.csv").write_text(table)
    return list(read_labels("labels.csv", kind))


@pytest.mark.parametrize(
    ("table", "kind", "ids"),
    [
        ("1,a.test,spam\n2,b.test,normal\n", None, ["a.test", "b.test"]),
        ("1,spam,a note\n2,normal,\n", None, ["1", "2"]),
        ("907,ann.lee,spam\n", None, ["907"]),
        ("id,host,label\n17,a.test,spam\n", "host", ["a.test"]),
        ("id,domain,label\nx.a.test,a.test,spam\n", None, ["x.a.test"]),
        ("id,user_id,label\n907,12,spam\n", None, ["user:12"]),
        ("id,user,label\n907,Ann,spam\n", None, ["907"]),
        ("id,user,label\n0,ann,spam\n1,bo,spam\n", "user", ["ann", "bo"]),
        ("user_id,url,label\n12,https://a.test/1,spam\n", "user", ["12"]),
        ("id,label,kind\nann.test,spam,Users\na.test,spam,phishing\n", None, ["user:ann.test", "a.test"]),
        ("id,label,kind\n@ann,spam,user\na.test,spam,host\n", "host", ["a.test"]),
    ],
)
def test_a_label_reaches_whom_its_row_means(table, kind, ids):
    assert ids_in(table, kind) == ids


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("user_id,url,label\n12,https://a.test/1,spam\n", "url and user_id.*--kind"),
        ("host,a.test,spam\nuser,ann,normal\n", "no header"),
        ("Domain Name,Spam\na.test,spam\n", "no header names the column label"),
    ],
)
def test_a_file_that_leaves_it_in_doubt_is_refused(table, cause):
    with pytest.raises(ThresherError, match=cause):
        ids_in(table)

from pathlib import Path

import numpy as np
import pytest

from thresher.errors import BadRecord
from thresher.ingest.labelled_hosts import HostLabels, read_feature_table

LABELS = {"a.test": "spam", "b.test": "normal"}


@pytest.mark.parametrize("missing", ["", "NA", "NaN", "#N/A", "NULL"])
def test_missing_values_and_a_column_of_remarks_do_not_stop_a_table_of_features(missing):
    (path := Path("features.csv")).write_text(f"id,rank,Remarks,words\na.test,{missing},checked,3\nb.test,0.5,,4\n")
    table = read_feature_table(path, LABELS)
    assert table.names == ["rank", "words"]
    np.testing.assert_equal(table.values, [[np.nan, 3], [0.5, 4]])


def test_a_word_among_numbers_is_named():
    (path := Path("features.csv")).write_text("id,rank\na.test,0.5\nb.test,high\n")
    with pytest.raises(BadRecord, match=r"features\.csv:3: column rank: 'high'"):
        read_feature_table(path, LABELS)


def test_the_row_numbers_that_pandas_saved_are_no_feature():
    (path := Path("features.csv")).write_text("Unnamed: 0,id,rank\n0,a.test,0.5\n1,b.test,0.7\n")
    assert read_feature_table(path, LABELS).names == ["rank"]


def test_folds_may_not_split_a_group_and_a_missing_group_is_none():
    rows = "id,label,group,fold\na.test,spam,{0},1\nb.test,spam,{0},2\n"
    (path := Path("labels.csv")).write_text(rows.format("NA"))
    assert HostLabels.read(path).groups == {}
    path.write_text(rows.format("acme"))
    with pytest.raises(BadRecord, match="acme lies in the folds 1 and 2"):
        HostLabels.read(path).refuse_split_groups()

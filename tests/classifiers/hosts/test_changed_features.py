"""Stored state and models whose features are not those of this release."""

import math

import msgspec
import numpy as np
import pytest

from tests.hosts import counted
from tests.models import default
from thresher.classifiers.files import ModelFile
from thresher.classifiers.hosts import HostModel
from thresher.classifiers.hosts.training.fine_tuning import FineTuner
from thresher.classifiers.hosts.training.rehearsal import rehearsal_set_in
from thresher.demo.sites import honest_site, spam_site
from thresher.records.pages import Markup, ParsedPage
from thresher.state.hosts import HOST_AGGREGATES, HostAggregate
from thresher.state.layout import Layout
from thresher.state.page_features import FEATURES
from thresher.text.page import parse_html

NEW = "word_length"  # the other release lacks it, and has `retired` in its place
FIRST = HOST_AGGREGATES.first.features


def retired(names):
    return [name.replace(NEW, "retired") for name in names]


def pages_of(made):
    return [parse_html(f"http://site.test{path}", html) for path, html in made(0, 6)]


def without_the_new_feature(host):
    host = HostAggregate.from_bytes(host.to_bytes())
    host.moments[:, FEATURES.index(NEW)] = 0
    host.home[FEATURES.index(NEW)] = math.nan
    return host


def model_of_another_release():
    """The default, with one feature renamed and the columns of its linear models and rehearsal set reversed."""
    file = default()
    arrays = dict(file.arrays)
    arrays["trait_0_features"] = np.array(retired(arrays["trait_0_features"].tolist()))
    for name in ("features", "centres", "spreads", "0_features", "1_features", "2_features"):
        arrays[f"trait_0_{name}"] = arrays[f"trait_0_{name}"][::-1]
    arrays["landmark_features"] = np.array(retired(arrays.get("landmark_features", FIRST)))[::-1]
    arrays["landmark_means"] = arrays["landmark_means"][:, ::-1]
    return ModelFile("host", file.header | {"features": retired(file.header["features"])}, arrays)


def test_an_aggregate_gains_loses_and_reorders_features_and_counts_on():
    *earlier, last = pages_of(spam_site)
    stored = counted(earlier)
    stored.moments = stored.moments[:, ::-1]
    stored.home = stored.home[::-1]
    convert = HOST_AGGREGATES.converter(Layout(tuple(retired(FEATURES))[::-1], tokeniser=1))
    converted = convert(stored.to_bytes())
    assert converted == without_the_new_feature(counted(earlier)).to_bytes()
    means = counted([last], HostAggregate.from_bytes(converted)).means()
    assert means[FEATURES.index(NEW)] == counted([last]).means()[FEATURES.index(NEW)]


def test_a_model_takes_a_retired_feature_as_missing_and_leaves_out_a_new_one():
    host = counted(pages_of(spam_site))
    whole, lacking = [host.to_bytes()], [without_the_new_feature(host).to_bytes()]
    other, current = HostModel(model_of_another_release()), HostModel.load()
    assert other.log_ratios(whole) == current.log_ratios(lacking) != current.log_ratios(whole)
    (found,), (expected,) = other.explain(whole, ["spam"]), current.explain(lacking, ["spam"])
    assert (found.reasons, found.traits) == (expected.reasons, expected.traits)


def test_the_rehearsal_set_is_read_by_name():
    others, _ = rehearsal_set_in(model_of_another_release().arrays)
    hosts, _ = rehearsal_set_in(default().arrays)
    assert hosts
    for other, host in zip(others, hosts, strict=True):
        np.testing.assert_array_equal(other.means(), without_the_new_feature(host).means())


def test_a_model_of_another_release_can_be_fine_tuned():
    aggregates = {
        "a.test": counted(pages_of(spam_site)).to_bytes(),
        "b.test": counted(pages_of(honest_site)).to_bytes(),
    }
    tuner = FineTuner(aggregates, {"a.test": "normal", "b.test": "spam"})
    file, _ = tuner.add_residual(model_of_another_release(), "test", 0.1)
    model = HostModel(ModelFile.from_bytes(file.to_bytes(), "tuned"))
    assert model.assess(aggregates["a.test"]).shift < 0 < model.assess(aggregates["b.test"]).shift


def stored_with(markup):
    fields = msgspec.to_builtins(ParsedPage("http://a.test/", "some words"))
    fields = list(fields)
    fields[1 + ParsedPage.__struct_fields__.index("markup")] = markup  # the tag comes first
    return msgspec.msgpack.decode(msgspec.msgpack.encode(fields), type=ParsedPage)


def test_the_first_releases_list_of_markup_is_read_and_stored_again_by_name():
    page = stored_with(list(range(21)))
    assert (page.markup.size, page.markup.images, page.markup.keywords) == (0, 7, 20)
    assert msgspec.to_builtins(page.markup)["size"] == 0


def test_markup_that_a_record_lacks_is_missing_and_markup_that_is_unknown_is_ignored():
    page = stored_with({"retired": 5, "images": 3, "forms": 0})
    assert page.markup == Markup(images=3, forms=0)
    means = dict(zip(FEATURES, counted([page]).means(), strict=True))
    assert (means["images"], means["forms"]) == pytest.approx((math.log(4), 0))
    assert math.isnan(means["tags"]) and math.isnan(means["visible_text"])

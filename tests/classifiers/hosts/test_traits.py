import numpy as np
import pytest

from tests.hosts import WORDS, counted, site
from tests.models import default
from thresher.classifiers.files import ModelFile
from thresher.classifiers.hosts import HostModel
from thresher.classifiers.hosts.training.examples import HostExample
from thresher.classifiers.hosts.training.fine_tuning import FineTuner
from thresher.classifiers.hosts.training.linear import Design, fit_vocabulary
from thresher.classifiers.hosts.training.rehearsal import fit_rehearsal_set
from thresher.classifiers.hosts.traits import SHIPPED, Traits
from thresher.errors import ThresherError
from thresher.records.pages import ParsedPage

TRAITS = Traits(default().arrays)


def of_text(text):
    return TRAITS.of(counted([ParsedPage("http://a.test/", text)]))


def aggregates(**words):
    hosts = {f"{name}{n}.test": text for name, text in words.items() for n in range(4)}
    return {host: counted(site(host, text)).to_bytes() for host, text in hosts.items()}


def test_the_default_model_carries_the_traits_of_the_package():
    arrays = default().arrays
    assert all(np.array_equal(array, arrays[name]) for name, array in ModelFile.load(SHIPPED).arrays.items())


@pytest.mark.parametrize(
    ("text", "topic"),
    [
        ("A recipe for chicken soup: cook the onion in butter, add salt and serve with bread.", "food"),
        ("Рецепт: курица, суп, лук, масло, соль и хлеб. Готовить ужин.", "food"),
        ("Reserva tu hotel y tu vuelo para un viaje de vacaciones a la playa.", "travel"),
    ],
)
def test_a_topic_is_found_in_any_language(text, topic):
    assert of_text(text)["topic"] == topic


def test_a_list_of_keywords_has_less_quality_than_prose():
    prose = "We walked to the mill on Sunday, though it rained. Nobody had told us that the bridge was closed."
    assert 0 <= of_text("Free Download Mp3 2012 " * 30)["quality"] < 0.5 < of_text(prose)["quality"] <= 1


def test_a_head_scores_as_the_matrix_that_it_was_fitted_on():
    hosts = [counted(site(f"{label}.test", words)) for label, words in WORDS.items()]
    vocabulary = fit_vocabulary(hosts, 1, own_words=True)
    views = list(map(vocabulary.transform, hosts))
    design = Design.of(vocabulary, views, idf_power=1, titles=0.3, features=0.1)
    weights = np.random.default_rng(0).normal(size=(3, design.matrix(views).shape[1]))
    head = design.head(list("abc"), weights, [1, 2, 3])
    assert np.allclose(list(map(head.scores, views)), design.matrix(views) @ weights.T + [1, 2, 3], atol=1e-4)


def test_damaged_traits_are_refused():
    file = default()
    with pytest.raises(ThresherError, match="damaged"):
        HostModel(ModelFile("host", file.header, file.arrays | {"trait_0_0_text": file.arrays["trait_0_0_text"][1:]}))


def test_a_class_is_learnt_from_words_that_no_lexicon_has_and_replaces_its_namesake():
    hosts = aggregates(odd="zorblat quixnor vempt glarrow", garden=WORDS["normal"], casino=WORDS["spam"])
    file = default()
    for name, members in (("odd", "casino"), ("betting", "casino"), ("odd", "odd")):
        labels = {host: name if members in host else "normal" for host in hosts if "3" not in host}
        file, _ = FineTuner({host: hosts[host] for host in labels}, labels).add_classes(file)
    model = HostModel(file)
    odd, casino = (why.traits for why in model.explain([hosts["odd3.test"], hosts["casino3.test"]], ["normal"] * 2))
    assert odd["classes"]["odd"] > 0.5 > odd["classes"]["betting"] and "genre" in odd
    assert casino["classes"]["odd"] < 0.5 < casino["classes"]["betting"]
    assert model.traits.names[-2:] == ["betting", "odd"]


def test_held_out_figures_do_not_come_from_the_labels_that_they_test():
    hosts = aggregates(a=WORDS["normal"], b=WORDS["normal"])
    labels = {host: "spam" if host == "a0.test" else "normal" for host in hosts}
    _, result = FineTuner(hosts, labels).add_residual(default(), "test", 0.1)
    assert result.after[result.truth] <= result.before[result.truth]


def test_the_rehearsal_set_keeps_fine_tuning_from_moving_what_the_model_was_trained_on():
    known = aggregates(**{f"known{n}x": f"{WORDS['normal']} sale order shop" for n in range(2)})
    centroids = fit_rehearsal_set(HostExample(host, aggregate, False) for host, aggregate in known.items())
    hosts = aggregates(spam="sale order shop cheap offer", normal="lecture course exam student professor")
    tuner = FineTuner(hosts, {host: "spam" if "spam" in host else "normal" for host in hosts})
    bare = {name: array for name, array in default().arrays.items() if name not in centroids}
    shifts = [
        HostModel(tuner.add_residual(ModelFile("host", default().header, arrays), "test", 1e-4)[0])
        .assess(known["known0x0.test"])
        .shift
        for arrays in (bare, bare | centroids)
    ]
    assert shifts[1] < shifts[0] / 2 and shifts[0] > 1
    assert set(default().arrays["landmark_spam"]) == {True, False}

from pathlib import Path

import msgspec

from tests.posting import bot, labelled, person
from thresher.records.public import Follow, Post


def write(name, records):
    Path(name).write_bytes(msgspec.json.Encoder().encode_lines(records))
    return name


def write_set(each, held_back=None):
    posts, labels = labelled(each)
    rows = [
        f"{id},{label},{'dev' if n < (held_back or 0) else 'train'}" for n, (id, label) in enumerate(labels.items())
    ]
    Path("labels.csv").write_text("\n".join(["id,label," + ("split" if held_back else "note"), *rows]))
    follows = [Follow(id, other) for id, other in zip(labels, list(labels)[2:], strict=False)]
    return write("posts.jsonl", posts), write("follows.jsonl", follows), "--labels", "labels.csv"


def test_a_trained_model_gives_verdicts_in_its_own_words(thresher):
    files = write_set(6)
    with Path("posts.jsonl").open("a") as file:
        file.write("{broken\n")
    assert "posts.jsonl:145" in thresher("train", "users", *files, "--out", "m.npz", "--spam-means", "job").stderr
    thresher("ingest", write("new.jsonl", bot("new", 12)), env={"THRESHER_SPAM_PRIOR": "0.5"})
    thresher("model", "use", "m.npz")
    (verdict,) = thresher.json("verdicts")
    assert (verdict["label"], verdict["reasons"][0]) == ("spam", "behaves like job accounts")
    assert verdict["automated"] > 0.5


def test_with_no_files_the_model_in_force_learns_from_the_labels_given(thresher):
    def wave(number):
        texts = ["the moon festival of Zorblat needs you", "ask me about Zorblat", f"Zorblat day {number} is near"]
        return [Post(str(n), f"wave{number}", text) for n, text in enumerate(texts)]

    people = [post for n in range(4) for post in person(f"person{n}", 8)]  # too few to be a campaign
    posts = [post for n in range(12) for post in wave(n)] + people
    thresher("ingest", write("posts.jsonl", posts))
    assert "no user here has been labelled" in thresher("train", "users", "--out", "m.npz", status=1).stderr
    assert thresher.json("verdicts", "--label", "spam") == []
    for number in range(5):
        thresher("label", f"wave{number}", "spam")
    assert "Users labelled spam: 5" in thresher("train", "users", "--out", "m.npz").stderr
    thresher("model", "use", "m.npz")
    assert {verdict["id"] for verdict in thresher.json("verdicts", "--label", "spam")} == {
        f"wave{n}" for n in range(12)
    }
    assert thresher.json("explain", "wave9")[0]["terms"]["zorblat"] > 0


def test_files_of_posts_need_labels(thresher):
    assert "need --labels" in thresher("train", "users", write_set(1)[0], "--out", "m.npz", status=2).stderr


def test_evaluation_repeats_the_papers_experiments_on_the_held_back_users(thresher):
    rows = thresher.json("evaluate", "users", *write_set(16, held_back=8), "--plot", "sweep.svg")
    methods = {name: [row["method"] for row in rows if row["experiment"] == name] for name in ("all labels", "sweep")}
    assert methods["all labels"] == ["least squares", "elastic net", "factorisation", "SSDM"]
    assert len(methods["sweep"]) == 25
    assert {row["users"] for row in rows} == {8}
    assert [row["f1"] for row in rows if row["method"] in ("up to 12 posts", "SSDM")] == [1, 1, 1]
    assert "<svg" in Path("sweep.svg").read_text()


def test_a_given_model_needs_few_labels_and_training_says_how_many_it_needs(thresher):
    files = write_set(2)
    assert thresher.json("evaluate", "users", *files, "--model", "default")[-1]["accuracy"] == 1
    assert "too few labels" in thresher("evaluate", "users", *files, status=1).stderr


def test_a_model_that_has_been_in_force_is_evaluated_by_its_id(thresher):
    files = write_set(2)
    thresher("ingest", files[0])
    id = thresher.json("verdicts")[0]["model"]
    assert thresher.json("evaluate", "users", *files, "--model", id)[-1]["accuracy"] == 1


def test_labels_and_recommendations_take_any_spelling_of_an_address(thresher):
    posts, labels = labelled(2)
    write("posts.jsonl", [msgspec.structs.replace(post, user=f"{post.user}@m.example") for post in posts])
    Path("labels.csv").write_text("id,label\n" + "".join(f"@{id.title()}@M.example,{labels[id]}\n" for id in labels))
    rows = thresher.json("evaluate", "users", "posts.jsonl", "--labels", "labels.csv", "--model", "default")
    assert rows[-1]["users"] == len(labels)
    Path("uses.csv").write_text("user,item,time\nann@m.example,a,1\nbo@m.example,a,2\nbo@m.example,b,3\n")
    (row,) = thresher.json("recommend", "uses.csv", "--user", "@Ann@m.example", "--method", "popular")
    assert (row["user"], row["item"]) == ("ann@m.example", "b")


def test_an_unlisted_post_is_a_sample_of_its_account_but_no_example(thresher):
    thresher("ingest", write("posts.jsonl", [Post("1", "ann", "a quiet wren", 1_700_000_000, unlisted=True)]))
    assert thresher.json("explain", "ann")[0]["samples"] == ["a quiet wren"]
    assert thresher.json("accounts", "wren")[0]["example"] == ""
    assert "example" not in thresher.json("trends", "wren")[0]

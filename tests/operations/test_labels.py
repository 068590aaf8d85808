from pathlib import Path

import pytest

from tests.made import publish, verdict
from thresher.errors import BadCall, ThresherError
from thresher.operations.labels import Subject, identify, identify_to_forget, identify_to_label, users_labelled
from thresher.operations.user_ids import user_id_in
from thresher.view import open_view


def test_a_handle_at_a_server_never_means_that_server(settings):
    with open_view(settings, create=True) as view:
        publish(view.log, verdict("m.example"), verdict("7", kind="user", handle="ann@m.example"))
        assert identify(view, "ann@m.example") == Subject("user", "7")
        assert identify(view, "https://m.example/@ann") == Subject("user", "7")
        assert identify(view, "https://m.example/about") == Subject("host", "m.example")
        assert identify(view, "user:bo@m.example") == Subject("user", "bo@m.example", known=False)
        for name in ("@bo@m.example", "Bo@m.example", "bo@m", "@bo", "host:bo@m.example"):
            with pytest.raises(ThresherError, match="handle"):
                identify(view, name)


@pytest.mark.parametrize("prefix", ["", "@", "user:", "user:@"])
@pytest.mark.parametrize("id", ["deals7@social.example", "Deals7@social.example", "@deals7@social.example"])
def test_the_at_sign_and_the_letter_case_of_an_address_are_ignored(view, prefix, id):
    publish(view.log, verdict(id, kind="user", handle="Deals7"))
    assert identify(view, f"{prefix}DEALS7@Social.example") == Subject("user", id)


@pytest.mark.parametrize("identified", [identify_to_label, identify_to_forget])
def test_an_address_that_is_spelt_as_an_id_needs_no_verdict(view, identified):
    publish(view.log, verdict("m.example"))
    assert identified(view, "bo@m.example") == Subject("user", "bo@m.example", known=False)


@pytest.mark.parametrize("id", ["user:7", "https://bsky.app/profile/did:plc:ann", "https://m.example/@bo"])
@pytest.mark.parametrize("identified", [identify, identify_to_label, identify_to_forget])
def test_an_id_that_looks_like_another_users_name_means_its_own_user(view, identified, id):
    publish(view.log, verdict(id, kind="user"), verdict("bo@m.example", kind="user"))
    assert identified(view, id) == identified(view, f"user:{id}") == identified(view, id, "user") == Subject("user", id)


def test_a_prefix_gives_the_kind_unless_that_is_given_apart(view):
    publish(view.log, *(verdict(id, kind="user") for id in ("7", "user:7", "host:a.test")))
    assert identify(view, "user:7") == Subject("user", "7")
    assert identify(view, "user:7", "user") == Subject("user", "user:7")
    assert identify(view, "host:a.test") == Subject("host", "a.test", known=False)


def test_a_new_address_gets_the_id_that_ingest_will_give_it(view):
    assert identify(view, "user:@Zed@Third.example") == Subject("user", "zed@third.example", known=False)
    assert identify(view, "user:Ann@Corp.example") == Subject("user", "ann@corp.example", known=False)
    assert identify(view, "user:Zed") == Subject("user", "Zed", known=False)


def test_of_two_spellings_that_are_both_stored_each_can_be_named(view):
    ids = ["ann@m.example", "Ann@m.example"]
    publish(view.log, *(verdict(id, kind="user") for id in ids))
    assert [identify(view, id).id for id in ids] == ids


def test_a_hashtag_is_no_user_unless_that_is_said(view):
    with pytest.raises(BadCall, match="thresher accounts '#MegaCoin'"):
        identify_to_label(view, "#MegaCoin")
    assert identify(view, "user:#MegaCoin") == Subject("user", "#MegaCoin", known=False)


@pytest.mark.parametrize(
    ("name", "meant"),
    [
        ("https://m.example/@ann/1234", Subject("user", "7")),
        ("https://x.com/Bo/status/5?s=20", Subject("user", "8")),
        ("https://m.example/@stranger", Subject("host", "m.example", section="/@stranger/")),
        ("https://m.example/@stranger?page=2", Subject("host", "m.example", section="/@stranger/")),
        ("https://m.example/users/ann", Subject("user", "7")),
        ("https://m.example/users/ann/statuses/12/activity", Subject("user", "7")),
        ("https://M.example:443/%40Ann/with_replies#top", Subject("user", "7")),
        ("m.example/@ann.rss", Subject("user", "7")),
        ("https://home.example/deck/@ann@m.example/12", Subject("user", "7")),
        ("https://client.example/m.example/@ann", Subject("user", "7")),
        ("https://m.example/@Zed@third.example", Subject("user", "zed@third.example", known=False)),
        ("https://m.example/deck/@zed@third.example/12", Subject("user", "zed@third.example", known=False)),
        ("https://x.com/i/user/8", Subject("user", "8")),
        ("https://x.com/i/user/9", Subject("user", "9", known=False)),
        ("https://mobile.twitter.com/bo/status/5/photo/1", Subject("user", "8")),
        ("https://twitter.com/#!/bo", Subject("user", "8")),
        ("https://x.com/intent/follow?screen_name=bo", Subject("user", "8")),
        ("https://bsky.app/profile/did:plc:cy/post/3k/quotes", Subject("user", "did:plc:cy", known=False)),
        ("at://did:plc:cy/app.bsky.feed.post/3k", Subject("user", "did:plc:cy", known=False)),
        ("https://m.example/@stranger/12", Subject("host", "m.example", section="/@stranger/")),
        ("https://m.example/users/stranger", Subject("host", "m.example", section="/users/stranger/")),
        ("https://m.example/@ann/", Subject("host", "m.example", section="/@ann/")),
        ("https://m.example/@ann/*", Subject("host", "m.example", section="/@ann/")),
        ("host:m.example/@ann", Subject("host", "m.example", section="/@ann/")),
        ("m.example/shop/?utm_source=x", Subject("host", "m.example", section="/shop/")),
    ],
)
def test_a_label_on_a_profile_never_reaches_its_whole_server(settings, name, meant):
    with open_view(settings, create=True) as view:
        users = verdict("7", kind="user", handle="ann@m.example"), verdict("8", kind="user", handle="bo")
        publish(view.log, verdict("m.example"), *users)
        assert identify_to_label(view, name) == meant


@pytest.mark.parametrize(
    "address",
    [
        "https://x.com/i/web/status/5",
        "https://x.com/hashtag/rain",
        "https://m.example/deck/@stranger",
        "https://m.example/web/statuses/12",
        "https://m.example/notice/AbCd3fGh1jKlMn0pQr",
        "https://bsky.app/starter-pack/cy.example/3k",
    ],
)
def test_an_address_that_leads_to_no_user_and_no_section_is_refused(view, address):
    with pytest.raises(ThresherError, match="user:ID"):
        identify_to_label(view, address)


@pytest.mark.parametrize(
    "address",
    [
        "help.x.com/en/rules",
        "docs.bsky.app/docs/start",
        "blog.example/notes/2024/hello",
        "museum.example/objects/1234",
        "shop.example/order/status/123",
        "cdn.example/npm/@scope/x",
    ],
)
def test_an_ordinary_page_that_resembles_a_profile_means_its_host(view, address):
    publish(view.log, verdict("8", kind="user", handle="en"))
    host = Subject("host", address.partition("/")[0], known=False)
    assert identify_to_label(view, f"https://{address}") == host


def test_forgetting_a_profile_never_erases_its_server(view):
    publish(view.log, verdict("m.example"), verdict("7", kind="user", handle="ann@m.example"))
    assert identify_to_forget(view, "https://m.example/users/ann") == Subject("user", "7")
    assert identify_to_forget(view, "https://m.example/") == Subject("host", "m.example")
    for address in ("https://m.example/@stranger", "https://m.example/@ann/"):
        with pytest.raises(ThresherError, match="user:ID"):
            identify_to_forget(view, address)


def test_the_address_of_a_folder_never_forgets_its_host(view):
    with pytest.raises(BadCall, match="is a folder"):
        identify_to_forget(view, "a.test/wp-content/coupons/")
    assert identify_to_forget(view, "https://a.test/").id == "a.test"


def test_a_name_on_x_is_not_that_name_on_a_mastodon_server(view):
    publish(view.log, verdict("ann@m.example", kind="user", handle="ann"))
    assert identify_to_label(view, "https://x.com/ann").kind == "host"
    with pytest.raises(ThresherError, match="of no user with a verdict"):
        identify_to_forget(view, "https://x.com/ann")


@pytest.mark.parametrize("address", ["http://a.test/blog", "a.test/blog/1.html", "http://a.test/?p=12"])
def test_the_address_of_a_page_does_not_forget_its_host(view, address):
    with pytest.raises(BadCall, match="only a whole host can be forgotten"):
        identify_to_forget(view, address)
    assert identify_to_forget(view, "http://a.test/").id == "a.test"


def test_a_campaign_is_never_taken_for_a_new_user(view):
    with pytest.raises(BadCall, match="names a campaign"):
        identify(view, "campaign:0123456789", "user")


def test_two_rows_that_mean_one_host_must_agree(thresher):
    Path("labels.csv").write_text("http://a.test/about,normal\nhttp://A.test/blog/2,spam\n")
    assert "label it normal and spam" in thresher("label", "--file", "labels.csv", status=1).stderr
    assert thresher.json("verdicts") == []


def test_many_sections_of_a_host_are_labelled_with_few_verdicts(thresher):
    Path("labels.csv").write_text("".join(f"big.test/@u{n}/,spam\n" for n in range(700)))
    thresher("label", "--file", "labels.csv")
    (found,) = thresher.json("verdicts")
    assert (len(found["sections"]), found["version"]) == (700, 3)


def test_a_table_of_users_may_name_them_by_handle(view):
    publish(view.log, verdict("7", kind="user", handle="Ann"))
    assert [user_id_in(view, name) for name in ("@ann", "ann", "8")] == ["7", "ann", "8"]


def test_training_takes_the_names_that_label_takes_and_refuses_the_same_conflicts(view):
    publish(view.log, verdict("7", kind="user", handle="ann"), verdict("bo@m.example", kind="user"))
    given = {"ann": "spam", "https://m.example/@bo": "normal", "user:8": "spam", "@cy": "spam"}
    assert users_labelled(view, given) == {"7": "spam", "bo@m.example": "normal", "8": "spam", "@cy": "spam"}
    with pytest.raises(ThresherError, match=r"two rows mean the user bo@m\.example"):
        users_labelled(view, {"@Bo@m.example": "spam", "bo@m.example": "normal"})


@pytest.mark.parametrize(("header", "kind"), [("User ID", "user"), ("Account address", "user"), ("id", "host")])
def test_a_label_files_header_may_say_that_its_ids_are_users(thresher, header, kind):
    Path("labels.csv").write_text(f"{header},label\nann.bsky.social,spam\n")
    thresher("label", "--file", "labels.csv")
    assert [(each["kind"], each["id"]) for each in thresher.json("verdicts")] == [(kind, "ann.bsky.social")]


def test_an_unknown_handle_of_bluesky_is_refused_where_users_go_by_their_dids(view):
    publish(view.log, verdict("did:plc:ann", kind="user", handle="ann.bsky.social"))
    assert identify(view, "ann.bsky.social") == Subject("user", "did:plc:ann")
    for kind in (None, "user"):
        with pytest.raises(ThresherError, match="give the account's DID"):
            identify(view, "bo.bsky.social", kind)
    assert identify(view, "bo.bsky.social", "host") == Subject("host", "bo.bsky.social", known=False)

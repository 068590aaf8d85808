import pytest

from thresher.classifiers.campaign_signs import links, padding, texts
from thresher.state.groups import GroupMember
from thresher.text.likeness import HAS_LINK

TRENDS = ["#oscars", "#football", "#friday", "#election", "#storm", "#music"]
TOWNS = ["Leeds", "York", "New Delhi", "Oslo", "Turin", "Perth"]
CODES = ["szy", "kae", "dfp", "uab", "jgn", "bay"]


def members(template, values, link="https://t.co/a", posts=1):
    flags = HAS_LINK if link else 0
    texts = [template.format(value, tag=value.replace(" ", ""), link=link) for value in values]
    return [GroupMember(list(range(posts)), 0, "1", text, link, 0, 0, 0, flags) for text in texts]


def test_one_text_under_changing_hashtags_is_a_sign():
    sign = texts.stray_hashtags(members("Watch it here {link} #stream {}", TRENDS))
    assert sign.log_ratio > 2
    assert sign.reason == "6 of 6 sampled accounts post it with a link under changing hashtags"


@pytest.mark.parametrize(
    "group",
    [
        members("Sign the letter {link} {}", ["#OurLibrary"] * 6),
        members("Rain in {} today {link} #{tag}", TOWNS),
        members("Delays of 20 minutes {link} #{tag}", TOWNS),
        members("Nurse wanted {link} #{tag}", TOWNS, posts=9),
        members("Say where you are from #{tag}", TOWNS, link=""),
        members("Read the part on this https://a.test/{}", TRENDS),
    ],
    ids=["its own hashtag", "spelt in the text", "numbers", "many posts", "no link", "a link's fragment"],
)
def test_the_hashtags_of_crazes_and_feeds_are_no_sign(group):
    assert not texts.stray_hashtags(group).log_ratio


@pytest.mark.parametrize(
    ("endings", "is_sign"),
    [
        (CODES, True),
        (["a1b2c3", "x9y8zz", "q7r5ta", "k3m4no", "banana", "p0q1rs"], True),
        (["wow", "omg", "sad", "smh", "lol", "yes"], False),
        (["pdf"] * 6, False),
        (["12mph", "9mph", "30mph", "4mph", "7mph", "15mph"], False),
    ],
)
def test_random_endings_are_a_sign_and_comments_and_units_are_not(endings, is_sign):
    assert bool(padding.random_endings(members("Get it now {link} {}", endings)).log_ratio) == is_sign


@pytest.mark.parametrize("template", ["{}想找人聊天", "想找人聊天{}", "who wants to chat {}", "{} see her page @ann"])
@pytest.mark.parametrize(
    "scraps", ["h N g d v k s t m", "4m 1p 2b 6t 9r 0l 5h 7c", "]z p? w> `b c; g) s> t_ px", "╓ ┴ ㅩ ㄵ ╣ ㅜ ┲ ╶"]
)
def test_a_random_character_or_two_at_either_end_is_a_sign(template, scraps):
    assert padding.random_scraps(members(template, scraps.split(), link="")).log_ratio > 3


@pytest.mark.parametrize(
    "endings",
    [
        "5k 10k 3km 21km 8mi 2mi",
        "lol omg xd :D <3 :P",
        "w ww www w 草 ww",
        "x xx :p tbh smh xxx jk rn fr btw",
        "e4 d4 c4 b3 g3 f4 h4 a3",
        "TX NY CA FL WA NJ MT SD",
        "G. M. K. B. T. R. S. P.",
        "-jd -mk -tb -rs -pl -cw -dg -hn",
        "café Köln süß naïf año fjäll",
        "4/6 3/6 5/6 2/6 6/6 1/6",
    ],
    ids=["units", "smileys", "laughter", "sign-offs", "chess", "states", "initials", "signatures", "accents", "scores"],
)
def test_what_people_end_a_post_with_is_no_sign(endings):
    assert not padding.random_scraps(members("That is all for today {}", endings.split(), link="")).log_ratio


def test_fans_may_pad_a_hashtag():
    assert 0 < padding.random_scraps(members("So proud #Debut {}", "hngdvkst", link="")).log_ratio < 1.5


@pytest.mark.parametrize(("between", "is_sign"), [("\u200c", True), ("\u200b", False)], ids=["joiner", "line break"])
def test_a_joiner_between_chinese_characters_is_a_disguise(between, is_sign):
    assert bool(texts.disguise(members("想认{}识吗", between * 6)).log_ratio) == is_sign


@pytest.mark.parametrize(
    ("link", "is_sign"),
    [
        ("https://profile-peek.test/", True),
        ("https://shop.vip88.test/", True),
        ("https://abc7.test/", False),
        ("https://france24.test/", False),
        ("https://my-town.paper.test/a-1", False),
        ("https://xn--bcher-kva.test/", False),
        ("https://t.co/a-1", False),
    ],
)
def test_a_hyphen_or_a_digit_counts_only_in_a_registered_name(link, is_sign):
    sites = links.sites_of(members("{} {link}", TOWNS, link))
    assert bool(links.throwaway_sites(sites, len(TOWNS)).log_ratio) == is_sign


@pytest.mark.parametrize(
    ("text", "link", "is_sign"),
    [
        ("Come in", "https://chat.whatsapp.com/Abc", True),
        ("Come in", "https://t.me/+abc", True),
        ("Text me on WhatsApp +1 555 0100", "", True),
        ("Today's news", "https://t.me/dailyledger/12", False),
        ("Today's news", "https://chat.me/+abc", False),
        ("WhatsApp is down for 2 billion people", "", False),
    ],
)
def test_an_invitation_to_a_private_chat_is_a_sign_and_a_public_channel_is_not(text, link, is_sign):
    assert bool(links.private_chats(members("{}", [text] * 6, link)).log_ratio) == is_sign


@pytest.mark.parametrize(
    ("names", "is_sign"),
    [
        (["x7k2p", "q9w8e", "zzkrtw", "m3n4b", "a1s2d", "p0o9i"], True),
        ([f"offer{number}" for number in range(6)], True),
        (["offer1", "offer2"] * 3, False),
        (["news12", "fox31", "wkrb", "courier", "herald", "gazette"], False),
        ([f"xn--bcher{number}-kva" for number in range(6)], False),
    ],
    ids=["random", "numbered", "used again", "broadcasters", "another script"],
)
def test_sites_are_generated_if_most_accounts_have_a_numbered_or_random_one(names, is_sign):
    group = [member for name in names for member in members("{}", ["Read"], f"https://{name}.test/")]
    assert bool(links.generated_sites(links.sites_of(group), len(group)).log_ratio) == is_sign


@pytest.mark.parametrize(
    ("text", "is_sign"),
    [
        ("Send to 0x" + "1f" * 20, True),
        ("CA:" + "7xKp" * 11, True),
        ("See https://code.test/commit/" + "1f" * 20, False),
        ("Fixed in " + "1f" * 20, False),
        ("N" + "o" * 35, False),
    ],
)
def test_the_address_of_a_wallet_is_a_sign_and_a_hash_or_a_long_word_is_not(text, is_sign):
    assert bool(links.wallets(members("{}", [text] * 6)).log_ratio) == is_sign

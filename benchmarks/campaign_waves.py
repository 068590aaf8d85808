"""Generated waves of spam, and harmless crazes. A model wrote the templates; none is a real post.

In a template, `{a|b}` is one of its choices, and `<name>` is filled in anew for each post.
The kinds under `HELD_OUT` were written first, and played no part in setting the weights.
"""

import random
import re
import string
from typing import NamedTuple

from thresher.records.public import Author, Post

DAY = 86_400


class Wave(NamedTuple):
    name: str
    is_spam: bool
    templates: list[str]
    most_posts: int = 1  # of one account
    is_disguised: bool = False  # with look-alike letters and invisible characters


TUNING = [
    Wave(
        "phishing by mention",
        True,
        [
            "<mention> Your account {will be|is about to be} {suspended|locked} {today|in 24 hours}. "
            "{Verify|Confirm} your {identity|details} now https://account-review.test/<code>"
        ],
        most_posts=3,
    ),
    Wave(
        "airdrop on rotating domains",
        True,
        [
            "$ZORB airdrop is {live|open}! {Connect|Link} your wallet and claim <number> tokens "
            "https://zorb-{drop|claim|gift|bonus}.test/?r=<code> #ZORB",
            "Just claimed <number> $ZORB, {wow|insane|unreal} <emoji> {Hurry|Be quick}, it ends {tonight|soon} "
            "https://zorb-{drop|claim|gift|bonus}.test/?r=<code> #ZORB",
        ],
        most_posts=2,
    ),
    Wave(
        "look-alike letters",
        True,
        ["I {made|earned} $<number> this week from home, {thanks to|with} this simple method https://bit.ly/<code>"],
        is_disguised=True,
    ),
    Wave(
        "one link, many texts",
        True,
        [
            "{Lose|Drop|Melt} <number> {pounds|lbs} {fast|in weeks} https://slimdrops.test/offer",
            "{Doctors|Trainers} {hate|hide} this {trick|pill}, {order|get yours} {now|today} https://slimdrops.test/offer",
            "{Free|Discount} {trial|bottle} {here|today only} <emoji> https://slimdrops.test/offer",
        ],
    ),
    Wave(
        "one shape under a hashtag",
        True,
        ["<mention> <pitch> <pitch> <pitch> <pitch> <pitch> <emoji> #LuckySpin https://t.co/<code>"],
    ),
    Wave(
        "recovery scam without a link",
        True,
        [
            "<mention> {Sorry about that|Same happened to me}. {Message|Contact|DM} @fixit_cyber on Instagram, "
            "he {recovered|got back} my {account|funds} in {minutes|an hour}"
        ],
        most_posts=3,
    ),
    Wave(
        "parcel fee, in German",
        True,
        ["Ihr Paket {wartet|liegt bereit}. Bitte zahlen Sie <number> Cent Gebühr unter https://paket-<code>.test/"],
        most_posts=2,
    ),
    Wave(
        "headline",
        False,
        [
            "{|Wow. |Finally! |BREAKING: }Central bank cuts interest rates for the first time in four years "
            "https://dailyledger.test/economy/rates{| via @dailyledger}"
        ],
    ),
    Wave(
        "petition",
        False,
        [
            "I just signed the petition to keep our town library open. Add your name{| today|, please}: "
            "https://petitions.test/p/library?share=<code> #SaveOurLibrary"
        ],
    ),
    Wave("daily puzzle", False, ["Wordgrid 1,204 {3|4|5}/6\n\n<grid>\n<grid>\n🟩🟩🟩🟩🟩{| #Wordgrid}"]),
    Wave(
        "year in music",
        False,
        ["I listened to <number> minutes of music this year. See your own year https://tunes.test/year/<code> #MyYear"],
    ),
    Wave("tagging friends", False, ["Post a picture of your pet and tag someone to do the same <mention> <emoji>"]),
]

HELD_OUT = [
    Wave(
        "task job",
        True,
        [
            "We are hiring {part-time|remote} {staff|assistants}, {earn|get paid} $<number> a day, no experience "
            "{needed|required}. {WhatsApp|Text} us https://wa-jobs.test/<code>"
        ],
        most_posts=2,
    ),
    Wave(
        "dating bait",
        True,
        [
            "<mention> {hey|hi} {cutie|handsome|you} <emoji> my {private|hot} {pics|videos} are here "
            "https://meet{4u|now|me}.test/<code>",
            "{lonely|bored} tonight, {come|wanna} chat with me <emoji> https://meet{4u|now|me}.test/<code>",
        ],
        most_posts=3,
    ),
    Wave(
        "prize, in Spanish",
        True,
        [
            "<mention> ¡{Felicidades|Enhorabuena}! Has ganado un {iPhone|vale de <number> euros}. "
            "Reclama tu premio {aquí|ahora} https://premios-ya.test/<code>"
        ],
    ),
    Wave(
        "pirate stream on trending tags",
        True,
        [
            "WATCH {LIVE|NOW} {Rovers|United|City} vs {Athletic|Town} free HD stream <emoji> "
            "https://t.co/<code> <tag> <tag>"
        ],
        most_posts=3,
    ),
    Wave(
        "followers for sale, disguised",
        True,
        ["{Get|Buy} <number> real followers {instantly|overnight}, cheapest prices https://boostly.test <code>"],
        is_disguised=True,
    ),
    Wave(
        "stock tips group",
        True,
        [
            "{Joined|Found} this trading group {last month|in May} and I am up <number>%. "
            "{Free|Daily} signals, join before it closes https://t.me/+alpha_calls",
            "Best {analyst|mentor} I have followed, {every|each} call is profit <emoji> https://t.me/+alpha_calls",
        ],
    ),
    Wave(
        "storm warning",
        False,
        [
            "{Please share: |}Flood warning for the river valley until Sunday night. Avoid low roads and check on "
            "your neighbours https://weather.test/alerts/4471"
        ],
    ),
    Wave(
        "fundraiser",
        False,
        ["I {just donated|gave $<number>} to help rebuild the animal shelter. Join me! https://give.test/shelter"],
    ),
    Wave(
        "quiz result",
        False,
        ["I got {Otter|Fox|Heron|Badger}! Which woodland animal are you? Take the quiz https://quizzes.test/r/<code>"],
    ),
    Wave(
        "fans' vote",
        False,
        ["I vote for {Luna Park|The Marlows} as Best New Artist at the #SoundAwards{| <emoji>}"],
        most_posts=3,
    ),
    Wave(
        "copied joke, in French", False, ["Personne :\nMoi à <number> h du matin : et si je rangeais toute la cuisine"]
    ),
]

_CHOICE = re.compile(r"\{([^{}]*)\}")
_FIELD = re.compile(r"<(\w+)>")
_PITCHES = (
    "win cash bonus jackpot free spins casino prize claim deposit lucky instant payout slots bet reward vip promo "
    "money today huge easy play now exclusive offer gift credit double welcome"
).split()
_LOOK_ALIKES = dict(zip("aceopxy", "\u0430\u0441\u0435\u043e\u0440\u0445\u0443", strict=True))


def text_of(wave: Wave, chance: random.Random) -> str:
    def code() -> str:
        return "".join(chance.choices(string.ascii_lowercase + string.digits, k=7))

    fields = {
        "code": code,
        "mention": lambda: f"@{code()}",
        "number": lambda: str(chance.randrange(2, 900)),
        "emoji": lambda: chance.choice("🔥🚀😍💰🎁✨👀"),
        "pitch": lambda: chance.choice(_PITCHES),
        "tag": lambda: "#" + chance.choice(["news", "football", "music", "friday", "oscars", "nba", "love"]),
        "grid": lambda: "".join(chance.choices("⬛🟨🟩", k=5)),
    }
    text = _CHOICE.sub(lambda found: chance.choice(found[1].split("|")), chance.choice(wave.templates))
    text = _FIELD.sub(lambda found: fields[found[1]](), text)
    if not wave.is_disguised:
        return text
    return " ".join(word if "://" in word else _disguised(word, chance) for word in text.split(" "))


def _disguised(word: str, chance: random.Random) -> str:
    letters = [_LOOK_ALIKES.get(letter, letter) if chance.random() < 0.3 else letter for letter in word]
    return "".join(letter + "\u200b" * (chance.random() < 0.05) for letter in letters)


def posts_of(wave: Wave, accounts: int, start: float, seconds: float, *, with_author: bool) -> list[Post]:
    """In order of time. A spammer's account is up to three weeks old, and so is one in twenty of the others."""
    chance = random.Random(wave.name)
    posts = []
    for number in range(accounts):
        user = f"{wave.name}/{number}"
        is_new = wave.is_spam or chance.random() < 0.05
        created = start - chance.uniform(0, 21 if is_new else 4000) * DAY
        followers, following, written = (chance.randrange(30 if is_new else 900) for _ in range(3))
        author = Author(created, followers, following, written) if with_author else None
        time = start + seconds * number / accounts
        for post in range(chance.randint(1, wave.most_posts)):
            posts.append(Post(f"{user}/{post}", user, text_of(wave, chance), time, author=author))
            time += chance.uniform(0, seconds / 10)
    return sorted(posts, key=lambda post: post.time or 0)

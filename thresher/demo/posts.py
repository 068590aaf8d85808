"""Half a day of made-up chatter. In the last hour people see an aurora, and bots push a hashtag.

A wave of new accounts sends people a link, one post each, and a harmless bot reports the weather.
Some people share their result in a daily puzzle. All follow their neighbours, and for two days have passed on each
other's posts about their hobbies.
"""

import random
from collections.abc import Iterator

from thresher.records.public import Author, Follow, Post

PEOPLE = 120
BOTS = 60
HOURS = 12
CAMPAIGN = "#MegaCoin"
PUZZLE = "word puzzle"
WAVE = 40  # accounts
WEATHER_BOT = "harbourweather"

# People's own posts are too short to be compared. Accounts that share a stock of longer texts are a spam campaign.
_REMARKS = (
    "haha yes exactly|no way, really?|ugh I know|thank you so much!|that's so good 😂|miss you, come visit|"
    "I can't even|wait what|same here tbh|oh that's lovely|you were right, sorry|so happy for you!!|not sure I agree"
).split("|")
_DOINGS = (
    "I dropped|I fixed|I lost|I found|we hid|we borrowed|I forgot|I painted|mum wants|dad broke|I miss|we cleaned|"
    "I love|who moved|I hate|she took"
).split("|")
_OWNERS = "my our his her their that your this".split()
_QUALITIES = "old muddy tiny wobbly yellow spare squeaky enormous damp stripy dusty silly wooden lovely heavy".split()
_THINGS = (
    "umbrella bike jumper kettle guitar printer sofa teapot ladder scarf lamp mug rucksack chair clock hat".split()
)
_AURORA_POSTS = (
    "go outside now, the aurora is unreal|never seen an aurora this far south|"
    "green aurora right over our street 😍|woke the kids up for the aurora|is that really the aurora?!|"
    "the aurora is dancing above the harbour"
).split("|")
_HOBBIES = "#baking #birding #chess #cycling #knitting #pottery #running #sketching".split()
_NEIGHBOURS = 3  # how many each person follows
_OFFERS = ("Remote Data Entry", "Crypto Signals", "Weight Loss Tips", "Forex Course", "SEO Package", "Gift Card")


def posts(end: float) -> list[Post]:
    """In the order of their times, the last just before `end`."""
    rng = random.Random(0)
    made = [post for n in range(PEOPLE) for post in _person(n, end, rng)]
    made += [post for n in range(BOTS) for post in _bot(n, end, rng)]
    made += [post for n in range(0, PEOPLE, 3) for post in _cascade(n, end, rng)]
    made += [_lure(n, end, rng) for n in range(WAVE)]
    made += _weather(end, rng)
    return sorted(made, key=lambda post: post.time or 0)


def follows() -> list[Follow]:
    """People stand in a ring, and each follows the few before them."""
    steps = range(1, _NEIGHBOURS + 1)
    return [Follow(f"person{n}", f"person{(n - step) % PEOPLE}") for n in range(PEOPLE) for step in steps]


def _person(number: int, end: float, rng: random.Random) -> Iterator[Post]:
    def friend() -> str:
        return f"@person{rng.randrange(PEOPLE)}"

    def doing() -> str:
        return " ".join(map(rng.choice, (_DOINGS, _OWNERS, _QUALITIES, _THINGS)))

    user = f"person{number}"
    for n in range(rng.randint(20, 40)):
        remark = rng.choice(_REMARKS)
        text = rng.choice([f"{friend()} {remark}", doing(), f"RT {friend()}: {doing()}, and {doing()}. {remark}"])
        yield Post(f"{user}-{n}", user, text, end - rng.uniform(0, HOURS * 3600), handle=user)
    if number % 3 == 0:
        yield Post(f"{user}-sky", user, rng.choice(_AURORA_POSTS), end - rng.uniform(0, 2400), handle=user)
    if number % 4 == 0:
        text = f"I solved today's {PUZZLE} in {rng.randint(2, 6)} guesses, and my streak is still alive"
        yield Post(f"{user}-puzzle", user, text, end - rng.uniform(2, HOURS) * 3600, handle=user)


def _bot(number: int, end: float, rng: random.Random) -> Iterator[Post]:
    user = f"deals{number}"
    offer = _OFFERS[number % len(_OFFERS)]
    for n in range(3 * HOURS):
        tags = CAMPAIGN if n < 3 else "#deals #offer"
        text = f"{offer}: earn cash today, claim your free bonus now http://offers.test/{rng.getrandbits(32):x} {tags}"
        yield Post(f"{user}-{n}", user, text, end - 1200 * n - number, handle=user)


def _lure(number: int, end: float, rng: random.Random) -> Post:
    """Alone, it could be any friend's post."""
    user = f"newcomer{number}"
    text = f"@person{number} oh no, is this really you in the photo? http://photos.test/{rng.getrandbits(32):x}"
    return Post(f"{user}-0", user, text, end - rng.uniform(0, 1800), handle=user, author=Author(created=end - 7200))


def _weather(end: float, rng: random.Random) -> Iterator[Post]:
    for n in range(2 * HOURS):
        sky = rng.choice(["clear", "overcast", "light rain", "mist"])
        text = f"Harbour weather: {rng.randint(2, 9)}°C, {sky}, wind {rng.randint(5, 30)} km/h"
        yield Post(f"{WEATHER_BOT}-{n}", WEATHER_BOT, text, end - 1800 * n, handle=WEATHER_BOT, author=Author(bot=True))


def _cascade(number: int, end: float, rng: random.Random) -> Iterator[Post]:
    """A post, and its reposts from follower to follower round the ring. All come before the last hour."""
    author = f"person{number}"
    time = end - rng.uniform(4, 48) * 3600
    text = f"{rng.choice(_REMARKS)} {rng.choice(_HOBBIES)}"
    original = Post(f"{author}-hobby", author, text, time, handle=author)
    yield original
    for _ in range(rng.randint(1, 6)):
        number = (number + rng.randint(1, _NEIGHBOURS)) % PEOPLE
        time += rng.uniform(0, 1800)
        user = f"person{number}"
        yield Post(f"{user}-{original.id}", user, f"RT @{author}: {text}", time, handle=user, repost_of=original.id)

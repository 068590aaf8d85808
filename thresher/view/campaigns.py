"""The current campaigns, and the accounts that take part in each."""

import itertools
from collections import Counter
from collections.abc import Iterator

import apsw
import msgspec

from thresher.errors import ThresherError
from thresher.log import Record
from thresher.records.campaigns import PREFIX, Campaign, Participant, is_campaign_id
from thresher.records.public import iso_time
from thresher.records.topics import CAMPAIGNS, PARTICIPANTS
from thresher.records.verdicts import Label
from thresher.view import Projection, View, latest
from thresher.view.trends import is_bot
from thresher.view.verdicts import LABELS, VERDICTS_TABLE, LabelFilter, labels_in

_SAMPLES = 10
_GROWTH_STEPS = 60

_decode_campaign = msgspec.json.Decoder(Campaign).decode
_decode_participant = msgspec.msgpack.Decoder(Participant).decode


class NoCampaign(ThresherError):
    """No campaign has that id."""


class AccountRow(msgspec.Struct, gc=False):
    """An account behind a campaign, a trend or a link."""

    id: str
    handle: str | None
    label: Label | None  # None if it has no verdict yet
    score: float | None
    posts: int  # of those that were asked about
    first: str | None  # the time of the first of them
    example: str
    bot: bool  # trends leave it out as automated


class GrowthPoint(msgspec.Struct, gc=False):
    time: str
    accounts: int  # that had joined by then


class CampaignDetail(Campaign, kw_only=True):
    members: list[AccountRow]  # in the order in which they joined
    samples: list[str]
    growth: list[GrowthPoint]  # empty for posts without times


_CAMPAIGNS_SCHEMA = """
DROP TABLE IF EXISTS campaigns;
CREATE TABLE campaigns (id TEXT PRIMARY KEY, label TEXT, accounts INTEGER, aliases TEXT, json BLOB);
CREATE INDEX campaigns_by_size ON campaigns (accounts DESC, id);
"""
_PARTICIPANTS_SCHEMA = """
DROP TABLE IF EXISTS participants;
CREATE TABLE participants (
    user TEXT, handle TEXT, campaign TEXT, posts INTEGER, first REAL, text TEXT, PRIMARY KEY (user, campaign)
);
CREATE INDEX participants_by_campaign ON participants (campaign, first, user);
"""


def _apply_campaigns(db: apsw.Connection, records: list[Record]) -> None:
    for key, value in latest(records).items():
        if value is None:
            db.execute("DELETE FROM campaigns WHERE id = ?", (key.decode(),))
        else:
            campaign = _decode_campaign(value)
            row = (campaign.id, campaign.label, campaign.accounts, " ".join(campaign.aliases), value)
            db.execute("REPLACE INTO campaigns VALUES (?, ?, ?, ?, ?)", row)


def _apply_participants(db: apsw.Connection, records: list[Record]) -> None:
    values = {key.decode(): value for key, value in latest(records).items()}
    participants = {user: _decode_participant(value) for user, value in values.items() if value}
    rows = [
        (user, participant.handle, *msgspec.structs.astuple(participation))
        for user, participant in participants.items()
        for participation in participant.participations
    ]
    db.executemany("DELETE FROM participants WHERE user = ?", zip(values))
    db.executemany("INSERT INTO participants VALUES (?, ?, ?, ?, ?, ?)", rows)


CAMPAIGNS_TABLE = Projection("campaigns", CAMPAIGNS, _CAMPAIGNS_SCHEMA, _apply_campaigns)
PARTICIPANTS_TABLE = Projection("participants", PARTICIPANTS, _PARTICIPANTS_SCHEMA, _apply_participants)


def largest(
    view: View, label: LabelFilter = None, *, account: str | None = None, limit: int = -1, offset: int = 0
) -> Iterator[Campaign]:
    """Campaigns, those with the most accounts first. With `account`, only those that it takes part in."""
    view.catch_up(CAMPAIGNS_TABLE)
    labels = labels_in(label) or list(LABELS)
    condition = f"label IN ({', '.join('?' * len(labels))})"
    values: list[str | int] = [*labels]
    if account is not None:
        view.catch_up(PARTICIPANTS_TABLE)
        condition += " AND id IN (SELECT campaign FROM participants WHERE user = ?)"
        values.append(account)
    query = f"SELECT json FROM campaigns WHERE {condition} ORDER BY accounts DESC, id LIMIT ? OFFSET ?"
    for (value,) in view.db.execute(query, (*values, limit, offset)):
        yield _decode_campaign(value)


def campaign_counts(view: View) -> dict[Label, int]:
    view.catch_up(CAMPAIGNS_TABLE)
    counts = dict(view.db.execute("SELECT label, count(*) FROM campaigns GROUP BY label"))
    return {label: counts.get(label, 0) for label in LABELS}


def means_campaign(view: View, name: str) -> bool:
    """Of a name that could also be a host, a user or a word. A bare id does only if a campaign has it."""
    name = name.lower()
    return name.startswith(PREFIX) or bool(is_campaign_id(name) and find_campaign(view, name))


def campaign_named(view: View, name: str) -> Campaign:
    """The campaign that a person means by `ID` or `campaign:ID`. Raises NoCampaign."""
    id = name.strip().lower().removeprefix(PREFIX).strip()
    if campaign := find_campaign(view, id):
        return campaign
    raise NoCampaign(f"there is no campaign {id[:80]!r}; `thresher campaigns` lists them")


def find_campaign(view: View, id: str) -> Campaign | None:
    """The campaign that has an id, or that the campaign of this id has become part of."""
    view.catch_up(CAMPAIGNS_TABLE)
    value = view.db.execute("SELECT json FROM campaigns WHERE id = ?", (id,)).get
    if not value and id.isalnum():
        query = "SELECT json FROM campaigns WHERE instr(' ' || aliases || ' ', ?) LIMIT 1"
        value = view.db.execute(query, (f" {id} ",)).get
    return _decode_campaign(value) if value else None


def members_of(view: View, id: str, limit: int = -1, offset: int = 0) -> Iterator[AccountRow]:
    """A campaign's accounts, in the order in which they joined. A verdict has the latest handle."""
    view.catch_up(PARTICIPANTS_TABLE, VERDICTS_TABLE)
    query = """
        SELECT user, iif(id IS NULL, participants.handle, verdicts.handle), label, score, posts, first, text,
            stage, evidence, CAST(json AS TEXT) ->> 'automated'
        FROM participants LEFT JOIN verdicts ON kind = 'user' AND id = user
        WHERE campaign = ? ORDER BY first, user LIMIT ? OFFSET ?
    """
    for user, handle, label, score, posts, first, text, *habits in view.db.execute(query, (id, limit, offset)):
        yield AccountRow(user, handle, label, score, posts, iso_time(first) if first else None, text, is_bot(*habits))


def detail(view: View, name: str, limit: int = -1, offset: int = 0) -> CampaignDetail:
    """A campaign with its accounts, or `limit` of them, and with sample posts and its growth."""
    campaign = campaign_named(view, name)
    members = list(members_of(view, campaign.id, limit, offset))
    query = "SELECT text FROM participants WHERE campaign = ? AND text != '' GROUP BY text ORDER BY min(first) LIMIT ?"
    samples = [text for (text,) in view.db.execute(query, (campaign.id, _SAMPLES))]
    fields = msgspec.structs.asdict(campaign)
    return CampaignDetail(**fields, members=members, samples=samples, growth=_growth(view, campaign.id))


def _growth(view: View, id: str) -> list[GrowthPoint]:
    """At even steps, from the first account to the last."""
    query = "SELECT first FROM participants WHERE campaign = ? AND first ORDER BY first"
    times = [int(time) for (time,) in view.db.execute(query, (id,))]
    if not times:
        return []
    step = (times[-1] - times[0]) // _GROWTH_STEPS + 1
    joined = Counter(-((times[0] - time) // step) for time in times)
    totals = itertools.accumulate(joined[number] for number in range(max(joined) + 1))
    return [GrowthPoint(iso_time(times[0] + number * step), total) for number, total in enumerate(totals)]

"""Campaigns: list them, look into one, label one; and the accounts behind a trend or a link."""

from typing import Annotated

import msgspec
from litestar import get, post
from litestar.exceptions import NotFoundException
from litestar.params import QueryParameter

from thresher.analysis.accounts import accounts_behind, note_on_accounts
from thresher.operations.moderation import set_label
from thresher.operations.user_ids import user_id_in
from thresher.records.campaigns import Campaign
from thresher.records.labels import LabelChange, LabelOrClear, Target
from thresher.records.verdicts import Label
from thresher.view import View
from thresher.view.campaigns import (
    AccountRow,
    CampaignDetail,
    campaign_counts,
    campaign_named,
    detail,
    find_campaign,
    largest,
)
from thresher.web.labels import LabelFields
from thresher.web.trends import Time, seconds_in
from thresher.web.views import Injected, Limit

Offset = Annotated[int, QueryParameter(ge=0, le=1 << 40, description="How many to pass over.")]


class CampaignListing(msgspec.Struct):
    campaigns: list[Campaign]
    counts: dict[Label, int]  # of all campaigns, whatever the filter


class AccountListing(msgspec.Struct):
    accounts: list[AccountRow]
    total: int
    spam: int  # how many of the total are judged spam
    bots: int  # how many of the others are automated
    note: str  # what was ignored or approximated in a query


class CampaignLabelRequest(LabelFields):
    id: Annotated[str, msgspec.Meta(max_length=2048)]
    label: LabelOrClear


class LabelledCampaign(Campaign, kw_only=True):
    change: LabelChange  # with the label that it replaced


@get("/api/campaigns", summary="Groups of accounts that post alike, the largest first")
async def get_campaigns(
    views: Injected,
    label: Annotated[list[Label] | None, QueryParameter(description="May be repeated.")] = None,
    account: Annotated[str | None, QueryParameter(max_length=2048, description="Only those of this user.")] = None,
    limit: Limit = 100,
    offset: Offset = 0,
) -> CampaignListing:
    def listing(view: View) -> CampaignListing:
        user = None if account is None else user_id_in(view, account)
        found = list(largest(view, label, account=user, limit=limit, offset=offset))
        return CampaignListing(found, campaign_counts(view))

    return await views.ask(listing)


@get("/api/campaign", summary="A campaign with its accounts, sample posts and growth", raises=[NotFoundException])
async def get_campaign(
    views: Injected, id: Annotated[str, QueryParameter(max_length=2048)], limit: Limit = 100, offset: Offset = 0
) -> CampaignDetail:
    return await views.ask(detail, id, limit, offset)


@get("/api/accounts", summary="The accounts behind a trend, a link or a campaign", raises=[NotFoundException])
async def get_accounts(
    views: Injected,
    q: Annotated[str, QueryParameter(max_length=2048, description="Terms, a link, a host, or campaign:ID.")],
    start: Time = None,
    end: Time = None,
    limit: Limit = 100,
    offset: Offset = 0,
) -> AccountListing:
    rows = await views.ask(accounts_behind, q, seconds_in(start), seconds_in(end, last=True))
    spam = sum(row.label == "spam" for row in rows)
    bots = sum(row.bot and row.label != "spam" for row in rows)
    note = await views.ask(note_on_accounts, q)
    return AccountListing(rows[offset : offset + limit], len(rows), spam, bots, note)


@post(
    "/api/campaign/label",
    status_code=200,
    summary="Label a campaign and its accounts, now and later, or withdraw the label",
    raises=[NotFoundException],
)
async def post_campaign_label(views: Injected, data: CampaignLabelRequest) -> LabelledCampaign:
    return await views.tell(_label, data)


def _label(view: View, request: CampaignLabelRequest) -> LabelledCampaign:
    """The campaign as it stands now; on Kafka a processor may have yet to apply the label."""
    campaign = campaign_named(view, request.id)
    change = set_label(view, Target("campaign", campaign.id), request.label, request.note, request.order())
    campaign = find_campaign(view, campaign.id) or campaign
    return LabelledCampaign(**msgspec.structs.asdict(campaign), change=change)


ROUTES = (get_campaigns, get_campaign, get_accounts, post_campaign_label)

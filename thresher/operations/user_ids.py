"""The id that a person means by a fediverse address, whose leading `@` and letter case make no difference."""

import re
from collections.abc import Container

from thresher.view import View
from thresher.view.verdicts import find

_ACCOUNT_ADDRESS = re.compile(r"@?[\w.-]+@(?:[\w-]+\.)+[\w-]+")


def is_account_address(name: str) -> bool:
    return bool(_ACCOUNT_ADDRESS.fullmatch(name))


def as_user_id(name: str) -> str:
    """An address as ingest spells it. Any other name stays as it is.

    >>> as_user_id("@Ann@Social.example"), as_user_id("@Ann")
    ('ann@social.example', '@Ann')
    """
    return name.removeprefix("@").lower() if is_account_address(name) else name


def is_address_id(name: str) -> bool:
    """Whether a name is an address as ingest spells it, and not as people write a handle.

    >>> is_address_id("ann@social.example"), is_address_id("@ann@social.example"), is_address_id("ann@social")
    (True, False, False)
    """
    return is_account_address(name) and name == as_user_id(name)


def user_id_among(ids: Container[str], name: str) -> str:
    """An id that is spelt just so comes first."""
    return name if name in ids else as_user_id(name)


def user_id_in(view: View, name: str) -> str:
    """For an argument that takes only users. One who is named by id need not have a verdict."""
    verdict = find(view, name, "user") if is_account_address(name) or name.startswith("@") else None
    return verdict.id if verdict else as_user_id(name)

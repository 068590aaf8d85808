"""Telling a firewall's script from the shell of a single-page site, when neither has words to go by."""

import re

# It sets a cookie and loads the page again, or it is a known vendor's.
_sets_cookie = re.compile(rb"document\.cookie\s*+=(?!=)").search
_reloads = re.compile(
    rb"location\.reload\(|location(?:(?:\.href)?\s*+=|\.replace\(|\.assign\()\s*+"
    rb"""(?:[^"'=]|["'][^"']{0,200}(?:\?|robots\.txt))"""  # a computed target, or one that may lead back
).search
_has_control = re.compile(rb"<(?:button|select)\b|\son(?:click|change)=", re.IGNORECASE).search
_names_vendor = re.compile(rb"/_Incapsula_Resource|/aes(?:\.min)?\.js|bm-verify|/_sec/|awswaf\.com|/TSPD/").search

# Vendors put their scripts into real pages too. A site's shell has an element to fill, or files of its own.
_has_app = re.compile(
    rb"""\sid=["']?(?:root|app|__\w+)["'\s>]|<\w++-\w|\stype=["']?module|\srel=["']?(?:stylesheet|manifest)""",
    re.IGNORECASE,
).search


def has_challenge_script(html: bytes) -> bool:
    """Of a page that has next to no text."""
    is_suspect = _names_vendor(html) or (_sets_cookie(html) and _reloads(html) and not _has_control(html))
    return bool(is_suspect) and not _has_app(html)

"""Pages that a server sends with status 200 in place of content. They say nothing of their host.

Size and structure decide first, so a long article about bot checks or missing pages is content.
`error_articles.py` knows the short ones.
A page's text, its title and the counts of its markup are read first. Its outline, where it has one, then shows the
notices and shells that stand within their site's menus and footer.

>>> why_not_content(ParsedPage("http://a.test/x", "Diese Seite gibt es nicht.", "Fehler 404 | Bäckerei"))
<NonContent.NOT_FOUND: 'not-found page'>
>>> why_not_content(ParsedPage("http://a.test/", "Fresh bread, daily")) is None
True
"""

import re
from enum import StrEnum
from http import HTTPStatus

from xxhash import xxh3_64_intdigest

from thresher.records.pages import Markup, ParsedPage
from thresher.text import non_content_phrases as phrases
from thresher.text.error_articles import is_article_on_error
from thresher.text.page_parts import Role, main_headings, own_parts
from thresher.text.request_details import without_footer_numbers, without_request_details


class NonContent(StrEnum):
    """Each value is a noun for messages, and is stored in host aggregates."""

    EMPTY = "empty page"
    SHELL = "script shell"
    CHALLENGE = "bot challenge"
    NOTICE = "service notice"  # of maintenance, an outage, a rate limit, a queue or a block
    LOGIN = "login wall"
    NOT_FOUND = "not-found page"
    REDIRECT = "redirect stub"


# The server says in so many words that it does not give the page.
REFUSALS = (NonContent.CHALLENGE, NonContent.NOTICE, NonContent.LOGIN, NonContent.NOT_FOUND)
_SUBJECTS_OF_ARTICLES = (NonContent.CHALLENGE, NonContent.NOTICE, NonContent.NOT_FOUND)

# Lengths are in characters of text outside links, since a notice may stand among its site's menus.
_LONGEST_NOTICE = 2000  # that its title gives away
_LONGEST_CHALLENGE = 1000  # that only its text gives away
_LONGEST_STUB = 400
_LONGEST_LOGIN = 500  # of a login wall's own text
_LONGEST_DEMAND = 250  # likewise, if neither its title nor its heading gives it away
_LONGEST_BARE_FORM = 150
_LONGEST_BARE_NOTICE = 120  # of a service notice's own text, if only its title gives it away
_LONGEST_PLACEHOLDER = 40  # such as "Loading…"
_LONGEST_FRAMED_NOTICE = 6000  # with its site's footer, if it says 404
_LONGEST_HEADING = 100
_LONGEST_APOLOGY = 700  # of a not-found page's own text, which may hold suggestions and an unmarked footer
_LONGEST_SMALL_PRINT = 1000  # of a shell's own text
_LONGEST_SCRIPT_NOTICE = 250
_LONGEST_COPYRIGHT = 120
_LONGEST_MENU = 300  # of the text in a shell's own links
_IMAGES_OF_A_SHELL = 3  # a logo, a spinner and a tracker
_FEW_LINKS = 8
_LINKS_OF_A_NOTICE = 3
_LINKS_OF_A_SHELL = 2

_NO_MARKUP = Markup()

_CHALLENGE_URL = re.compile(r"/\.well-known/\w*captcha|/cdn-cgi/|/_sec/|[?&](?:bm-verify|__cf_chl\w*)=")
_TITLE_PARTS = re.compile(r"\s[-–—·•»]\s|[|:：｜‹]")
_TITLE_PUNCTUATION = " .…!?¡¿。！"


def why_not_content(page: ParsedPage) -> NonContent | None:
    """What a page is, if it is not real content. For error statuses, see `ParsedPage.is_error`."""
    likeness = _looks_like(page)
    if likeness in _SUBJECTS_OF_ARTICLES and is_article_on_error(page, _names_of(page)):
        return None
    return likeness


def _names_of(page: ParsedPage) -> list[str]:
    return _title_parts(page) + [heading.lower().strip(_TITLE_PUNCTUATION) for heading in main_headings(page)]


def _title_parts(page: ParsedPage) -> list[str]:
    return [part.strip(_TITLE_PUNCTUATION) for part in _TITLE_PARTS.split(page.title.lower())]


def _looks_like(page: ParsedPage) -> NonContent | None:
    markup = page.markup if isinstance(page.markup, Markup) else _NO_MARKUP
    length = len(page.text) - (markup.anchor_text or 0)
    if length <= _LONGEST_NOTICE:
        return _by_words(page, markup, length) or _by_outline(page, markup)
    may_be_notice = length <= _LONGEST_FRAMED_NOTICE and ("404" in page.title or "404" in page.text)
    return NonContent.NOT_FOUND if may_be_notice and _is_headed_not_found(page) else None


def _by_words(page: ParsedPage, markup: Markup, length: int) -> NonContent | None:
    links = markup.anchors or len(page.links)
    title_parts = _title_parts(page)
    if _is_titled_not_found(page, title_parts):
        return NonContent.NOT_FOUND
    if links <= _FEW_LINKS and _is_challenge(page, title_parts, length):
        return NonContent.CHALLENGE
    if _is_service_notice(page, markup, title_parts, length):
        return NonContent.NOTICE
    if _is_login_wall(page, markup, title_parts, length):
        return NonContent.LOGIN
    if length > _LONGEST_STUB:
        return None
    text = page.text.lower()
    if phrases.has_not_found_phrase(text):
        return NonContent.NOT_FOUND
    if links > _FEW_LINKS:
        return None
    if markup.redirects or title_parts[0] == "redirecting":
        return NonContent.REDIRECT
    is_placeholder = length <= _LONGEST_PLACEHOLDER and not links
    asks_for_scripts = links <= _LINKS_OF_A_SHELL and "javascript" in text  # the name is the same in every language
    if markup.scripts and (is_placeholder or asks_for_scripts):
        return NonContent.SHELL
    return None if text.strip() else NonContent.EMPTY


def _by_outline(page: ParsedPage, markup: Markup) -> NonContent | None:
    if not page.outline:
        return None
    if markup.headings and _is_headed_not_found(page):
        return NonContent.NOT_FOUND
    shows_nothing = (markup.images or 0) <= _IMAGES_OF_A_SHELL and not markup.listings
    return NonContent.SHELL if markup.scripts and shows_nothing and _is_only_a_frame(page, markup) else None


def _is_titled_not_found(page: ParsedPage, title_parts: list[str]) -> bool:
    """An article may have "not found" or "episode 404" in its title, but it has more to say."""
    notices = list(filter(phrases.is_not_found_title, title_parts))
    if not notices:
        return False
    if any(notice.startswith("404") for notice in notices) or len(_own_text(page)) <= _LONGEST_APOLOGY:
        return True
    return bool(phrases.has_not_found_phrase(f"{page.title} {page.text}".lower()))


def _is_headed_not_found(page: ParsedPage) -> bool:
    """An article about missing pages may have such a heading too, but it has more to say."""
    headings = [heading for heading in main_headings(page) if len(heading) <= _LONGEST_HEADING]
    notices = {
        heading for heading in headings if phrases.is_not_found_heading(heading.lower().strip(_TITLE_PUNCTUATION))
    }
    if not notices:
        return False
    parts = [part for part in own_parts(page) if part.role in (Role.TEXT, Role.HIDDEN)]
    is_hidden = any(role is Role.HIDDEN and text in notices for role, text in parts)
    return not is_hidden and sum(len(text) for _, text in parts) <= _LONGEST_APOLOGY


def _is_only_a_frame(page: ParsedPage, markup: Markup) -> bool:
    """Whether a page has nothing but menus, small print and word that its content is still to come.

    Links that are not marked as a menu, and frames, may be the content, unless the page says that it awaits more.
    """
    awaits_content = False
    link_text = small_print = 0
    for role, text in own_parts(page):
        words = text.lower()
        if role is Role.LINK:
            link_text += len(text)
        elif _awaits_content(words):
            awaits_content = True
        elif role is not Role.HEADING and _is_small_print(words):
            small_print += len(text)
        elif any(map(str.isalnum, words)):
            return False
        if link_text > _LONGEST_MENU or small_print > _LONGEST_SMALL_PRINT:
            return False
    return awaits_content or not (link_text or markup.frames)


def _is_small_print(words: str) -> bool:
    if "cookie" in words:
        return bool(phrases.has_cookie_notice(words))
    return len(words) <= _LONGEST_COPYRIGHT and ("©" in words or "all rights reserved" in words)


def _awaits_content(words: str) -> bool:
    if "javascript" in words:
        return len(words) <= _LONGEST_SCRIPT_NOTICE and bool(phrases.has_script_notice(words))
    return len(words) <= _LONGEST_PLACEHOLDER and bool(phrases.is_loading(words))


def _is_challenge(page: ParsedPage, title_parts: list[str], length: int) -> bool:
    if phrases.is_challenge_title(title_parts[0]):
        is_short = len(_own_text(page)) <= _LONGEST_APOLOGY
        return len(title_parts) == 1 or is_short or bool(phrases.has_challenge_phrase(page.text.lower()))
    if length <= _LONGEST_STUB and (page.status == HTTPStatus.ACCEPTED or _leads_to_challenge(page)):
        return True
    return length <= _LONGEST_CHALLENGE and bool(phrases.has_challenge_phrase(f"{page.title} {page.text}".lower()))


def _leads_to_challenge(page: ParsedPage) -> bool:
    refreshes = isinstance(page.markup, Markup) and page.markup.redirects
    return bool(refreshes) and any(map(_CHALLENGE_URL.search, page.links + page.unvouched))


def _is_service_notice(page: ParsedPage, markup: Markup, title_parts: list[str], length: int) -> bool:
    """A notice speaks of the site or the request, and of little else. A post or a help page may share its title."""
    is_bare_output = markup.tags and not (page.title or markup.paragraphs or markup.headings)
    if is_bare_output and phrases.has_crash_report(page.text.lower()):
        return True
    if length > _LONGEST_APOLOGY or markup.listings:
        return False
    is_titled = any(map(phrases.is_notice_title, title_parts))
    is_titled = is_titled or (len(title_parts) == 1 and bool(phrases.is_closure_title(title_parts[0])))
    if is_titled and len(_own_text(page)) <= _LONGEST_BARE_NOTICE:
        return True
    is_bare = length <= _LONGEST_STUB and (markup.anchors or len(page.links)) <= _LINKS_OF_A_NOTICE
    if not (is_titled or is_bare):
        return False
    statements = phrases.supposition.sub("", f"{page.title}. {page.text}".lower())
    return bool(phrases.has_notice_phrase(statements))


def _is_login_wall(page: ParsedPage, markup: Markup, title_parts: list[str], length: int) -> bool:
    """A short page may have a login form or a call to log in beside its content, so those alone are not enough."""
    if markup.listings and not markup.forms:  # a manual's page on how to log in
        return False
    is_titled = any(map(phrases.is_login_title, title_parts))
    is_brief = length <= (_LONGEST_STUB if page.outline else _LONGEST_DEMAND)
    if not (is_titled or markup.forms or is_brief):
        return False
    text = page.text.lower()
    has_password = bool(markup.forms) and any(word in text for word in phrases.PASSWORDS)
    if is_titled or (has_password and _is_headed_login(page)):
        return len(_own_text(page)) <= _LONGEST_LOGIN
    if has_password and length <= _LONGEST_BARE_FORM and len(page.links) <= _FEW_LINKS and phrases.has_log_in(text):
        return True
    if not ((has_password or is_brief) and phrases.has_login_demand(text)):
        return False
    own = _own_text(page, with_links=True).lower()
    return len(own) <= _LONGEST_DEMAND and bool(phrases.has_login_demand(own))


def _is_headed_login(page: ParsedPage) -> bool:
    """Only the first heading counts, since a later one may be that of a box beside the content."""
    heading = next(main_headings(page), "")
    return bool(phrases.is_login_title(heading.lower().strip(_TITLE_PUNCTUATION)))


def _own_text(page: ParsedPage, *, with_links: bool = False) -> str:
    if not page.outline:
        return page.text
    return " ".join(text for role, text in own_parts(page) if with_links or role is not Role.LINK)


def content_digest(page: ParsedPage) -> int:
    """The same for one page under many URLs. That covers notices in words that `why_not_content` does not know.

    >>> first, second = (ParsedPage(f"http://a.test{path}", f"Ekki {path} hér") for path in ("/one", "/two"))
    >>> content_digest(first) == content_digest(second)
    True
    """
    return xxh3_64_intdigest(without_request_details(page).encode())


def evidence_digest(page: ParsedPage) -> int:
    """Looser still: pages that differ only by a number in their footer say nothing new of their host."""
    return xxh3_64_intdigest(without_footer_numbers(page).encode())

"""Pages that a server sends with status 200 in place of content. They say nothing of their host.

Size and structure decide first, so an article about bot checks or missing pages is content.
Only what every stored page has is read: its text, its title and the counts of its markup.

>>> why_not_content(ParsedPage("http://a.test/x", "Diese Seite gibt es nicht.", "Fehler 404 | Bäckerei"))
<NonContent.NOT_FOUND: 'not-found page'>
>>> why_not_content(ParsedPage("http://a.test/", "Fresh bread, daily")) is None
True
"""

import re
from enum import StrEnum

from xxhash import xxh3_64_intdigest

from thresher.records.pages import Markup, ParsedPage
from thresher.records.sections import path_of


class NonContent(StrEnum):
    """Each value is a noun for messages, and is stored in host aggregates."""

    EMPTY = "empty page"
    SHELL = "script shell"
    CHALLENGE = "bot challenge"
    NOT_FOUND = "not-found page"
    REDIRECT = "redirect stub"


# Lengths are in characters of text outside links, since a notice may stand among its site's menus.
_LONGEST_NOTICE = 2000  # that its title gives away
_LONGEST_CHALLENGE = 1000  # that only its text gives away
_LONGEST_STUB = 400
_LONGEST_PLACEHOLDER = 40  # such as "Loading…"
_FEW_LINKS = 8
_LINKS_OF_A_SHELL = 2

_NO_MARKUP = Markup()


def _any_of(phrases: str) -> str:
    """A pattern for phrases that are parted by bars or line ends."""
    return "|".join(phrase.strip() for phrase in re.split(r"[|\n]", phrases) if phrase.strip())


_CHALLENGE_TITLES = _any_of("""
    just a moment | one moment,? please | attention required | access denied | are you a (?:ro)?bot | are you human
    robot check | bot verification | human verification | security check | client challenge | captcha | ddos-guard
    robot challenge screen | vercel security checkpoint | pardon our interruption | request rejected
    un instant | un momento | um momento | einen moment | nur einen moment | even geduld | cierpliwości
    bir dakika lütfen | один момент | вы не робот | 请稍候 | 請稍候 | しばらくお待ちください | 잠시만 기다리십시오
""")
_CHALLENGE_PHRASES = _any_of(r"""
    checking your browser | verif\w+ your browser | security of your connection | site connection is secure
    you(?: are|.re) (?:a )?human | you(?: are|.re) not a (?:ro)?bot | request is being verified | unusual traffic
    enable javascript and cookies | complete the security check | press . hold | ray id | incapsula incident
    ddos protection by | protected by anubis | sucuri website firewall | access to this page has been denied
    sie ein mensch sind | kein (?:ro)?bot(?:er)? (?:sind|bist) | browser wird überprüft
    vous êtes (?:un )?humain | pas un robot | vérification de votre navigateur
    eres (?:un )?humano | es un ser humano | no eres un (?:ro)?bot | você é humano | não é um robô
    non sei un (?:ro)?bot | geen (?:ro)?bot bent | nie jesteś (?:ro)?botem | insan olduğunuz | bukan robot
    вы не робот | что вы человек | проверка (?:вашего )?браузера
    人机验证 | 是否是真人 | 正在检查您的浏览器 | 人間であることを確認 | ロボットではない | 사람인지 확인
""")
_NOT_FOUND_PHRASES = _any_of(r"""
    page (?:was |is )?not found | page (?:\w+ ){0,5}(?:could not|couldn.t|cannot|can.t) be found
    page (?:\w+ ){0,5}(?:does not|doesn.t|no longer) exist | (?:couldn.t|could not|cannot|can.t) find th\w+ page
    seite (?:\w+ ){0,2}nicht gefunden | page introuvable | page non trouvée | page n.existe pas
    p[aá]gina no encontrada | p[aá]gina não encontrada | pagina non trovata | pagina niet gevonden
    nie znaleziono strony | strona nie istnieje | stránka nenalezena | sidan (?:\w+ ){0,3}hitta\w+
    sayfa bulunamadı | halaman tidak ditemukan | không tìm thấy trang | страница не найдена | сторінку не знайдено
    页面不存在 | 页面未找到 | 找不到[页頁網]\w | ページが見つかりません | 페이지를 찾을 수 없\w+
    الصفحة غير موجودة | صفحه پیدا نشد | ไม่พบหน้า | η σελίδα δεν βρέθηκε
""")
_NOT_FOUND_TITLES = (
    rf"(?:\w+ )?404(?: error| page)?|(?:404 |this )?(?:(?:file )?not found|nothing found|{_NOT_FOUND_PHRASES})"
)

_REQUEST_ID = re.compile(r"(?<!\S)(?=\S{8})[^\s\d]*+\d\S*+")  # or a time, or an address
_TITLE_PARTS = re.compile(r"\s[-–—·•»]\s|[|:：｜]")
_TITLE_PUNCTUATION = " .…!?¡¿。！"
_is_challenge_title = re.compile(_CHALLENGE_TITLES).fullmatch
_is_not_found_title = re.compile(_NOT_FOUND_TITLES).fullmatch
_has_challenge_phrase = re.compile(_CHALLENGE_PHRASES).search
_has_not_found_phrase = re.compile(_NOT_FOUND_PHRASES).search


def why_not_content(page: ParsedPage) -> NonContent | None:
    """What a page is, if it is not real content. The status is not looked at: see `ParsedPage.is_error`."""
    markup = page.markup if isinstance(page.markup, Markup) else _NO_MARKUP
    length = len(page.text) - (markup.anchor_text or 0)
    if length > _LONGEST_NOTICE:
        return None
    links = markup.anchors or len(page.links)
    title_parts = [part.strip(_TITLE_PUNCTUATION) for part in _TITLE_PARTS.split(page.title.lower())]
    if any(map(_is_not_found_title, title_parts)):
        return NonContent.NOT_FOUND
    if links <= _FEW_LINKS and _is_challenge(page, title_parts, length):
        return NonContent.CHALLENGE
    if length > _LONGEST_STUB:
        return None
    text = page.text.lower()
    if _has_not_found_phrase(text):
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


def _is_challenge(page: ParsedPage, title_parts: list[str], length: int) -> bool:
    if _is_challenge_title(title_parts[0]):
        return True
    return length <= _LONGEST_CHALLENGE and bool(_has_challenge_phrase(f"{page.title} {page.text}".lower()))


def content_digest(page: ParsedPage) -> int:
    """The same for one page under many URLs. That covers notices in words that `why_not_content` does not know.

    A short page may echo the path that was asked for, and a short one with few links the id of the request.

    >>> first, second = (ParsedPage(f"http://a.test{path}", f"Ekki {path} hér") for path in ("/one", "/two"))
    >>> content_digest(first) == content_digest(second)
    True
    """
    content = f"{page.title}\n{page.text}"
    markup = page.markup if isinstance(page.markup, Markup) else _NO_MARKUP
    length = len(page.text) - (markup.anchor_text or 0)
    if length <= _LONGEST_NOTICE:
        content = content.replace(path_of(page.url), "/")
    if length <= _LONGEST_CHALLENGE and markup.scripts and len(page.links) <= _LINKS_OF_A_SHELL:
        content = _REQUEST_ID.sub("", content)
    return xxh3_64_intdigest(content.encode())

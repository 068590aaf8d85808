"""Pages that a server sends with status 200 in place of content. They say nothing of their host.

Size and structure decide first, so an article about bot checks or missing pages is content.
A page's text, its title and the counts of its markup are read first. Its outline, where it has one, then shows the
notices and shells that stand within their site's menus and footer.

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
from thresher.text.page_parts import Role, main_headings, own_parts


class NonContent(StrEnum):
    """Each value is a noun for messages, and is stored in host aggregates."""

    EMPTY = "empty page"
    SHELL = "script shell"
    CHALLENGE = "bot challenge"
    LOGIN = "login wall"
    NOT_FOUND = "not-found page"
    REDIRECT = "redirect stub"


# Lengths are in characters of text outside links, since a notice may stand among its site's menus.
_LONGEST_NOTICE = 2000  # that its title gives away
_LONGEST_CHALLENGE = 1000  # that only its text gives away
_LONGEST_STUB = 400
_LONGEST_LOGIN = 500  # of a login wall's own text
_LONGEST_DEMAND = 250  # likewise, if neither its title nor its heading gives it away
_LONGEST_BARE_FORM = 150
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

_MISSING = r"(?:page|product|item|article|post|content|file|listing|category|resource|url)"
_APOLOGY = r"(?:(?:wh)?o+ps|sorry|we.re sorry|uh.oh|oh no|(?:\w+ )?404(?: error)?|error)\W+"
_NOT_FOUND_HEADINGS = (
    rf"(?:{_APOLOGY})*(?:(?:error|fehler|erreur|erro|errore|ошибка) )?404(?: error)?"
    rf"|(?:{_APOLOGY})*(?:(?:the|that|this|we|die|diese|la|cette|esta) )?(?:requested )?"
    rf"(?:(?:{_MISSING} )?not found|{_NOT_FOUND_PHRASES})s?"
)
_LOG_IN = _any_of(r"""
    log[ -]?[io]n | sign[ -]?in | anmelden | anmeldung | einloggen | connexion | se connecter | connectez-vous
    inicia(?:r)? sesi[oó]n | inicio de sesi[oó]n | acceder | entrar | iniciar sessão | accedi | inloggen | aanmelden
    logowanie | zaloguj(?: się)? | přihlášení | logga in | giriş(?: yap)? | masuk | đăng nhập
    вход | войти | авторизация | вхід | 登录 | 登入 | ログイン | 로그인 | تسجيل الدخول | ورود | เข้าสู่ระบบ | σύνδεση
""")
_LOGIN_TITLES = (
    rf"(?:please |member |customer |user |account )?(?:{_LOG_IN})(?: required| page| (?:to|or|with) [\w .]{{1,40}})?"
    r"|(?:authentication|authori[sz]ation|password) required|members only|password protected"
)
_LOGIN_DEMANDS = _any_of(r"""
    (?:log|sign)(?:ged|ed)?[ -]?in (?:or (?:\w+ ){1,3})?to (?:continue|view|see|read|access)(?! \w* ?(?:pric|comment))
    (?:content|page|post|site) is password.protected | (?:content|page) is (?:only )?for (?:members|subscribers)
    melden sie sich an,? um (?:fortzufahren|diese) | müssen angemeldet sein,? um diese
    connecte[rz](?:-vous)? pour (?:continuer|accéder) | inicia\w? sesión para (?:continuar|acceder)
    faça login para (?:continuar|acessar) | accedi per continuare | log in om verder | zaloguj się, aby kontynuować
    войдите, чтобы продолжить | 登录后(?:查看|继续) | ログインが必要です | 로그인이 필요
""")
_PASSWORDS = _any_of("""
    password | passwort | kennwort | mot de passe | contraseña | senha | wachtwoord | hasło | heslo | lösenord | şifre
    kata sandi | mật khẩu | пароль | 密码 | 密碼 | パスワード | 비밀번호 | كلمة المرور | รหัสผ่าน
""").split("|")
_LOADING = _any_of("""
    loading | please wait | wird geladen | lädt | laden | chargement | cargando | carregando | caricamento | ładowanie
    yükleniyor | memuat | загрузка | 加载中 | 載入中 | 読み込み中 | 로딩
""")
_SCRIPT_NOTICES = _any_of(r"""
    enabl | disabl | requir | turn on | turned o | activ | aktiv | attiv | habilit | ativ | schakel | włącz | включ
    启用 | 開啟 | 有効 | 활성화
""")
_COOKIE_NOTICES = _any_of(r"""
    (?:we|site|website) uses? cookies | accept (?:all )?cookies
    (?:verwende|nutz|utili[sz]|usa|gebruik|używa|использу)\w* (?:\w+ ){0,2}cookie
""")

_REQUEST_ID = re.compile(r"(?<!\S)(?=\S{8})[^\s\d]*+\d\S*+")  # or a time, or an address
_TITLE_PARTS = re.compile(r"\s[-–—·•»]\s|[|:：｜‹]")
_TITLE_PUNCTUATION = " .…!?¡¿。！"
_is_challenge_title = re.compile(_CHALLENGE_TITLES).fullmatch
_is_not_found_title = re.compile(_NOT_FOUND_TITLES).fullmatch
_is_not_found_heading = re.compile(_NOT_FOUND_HEADINGS).fullmatch
_is_login_title = re.compile(_LOGIN_TITLES).fullmatch
_has_login_demand = re.compile(_LOGIN_DEMANDS).search
_has_log_in = re.compile(_LOG_IN).search
_is_loading = re.compile(rf"(?:\W*(?:{_LOADING}))+(?: \w+){{0,2}}\W*").fullmatch
_has_script_notice = re.compile(_SCRIPT_NOTICES).search
_has_cookie_notice = re.compile(_COOKIE_NOTICES).search
_has_challenge_phrase = re.compile(_CHALLENGE_PHRASES).search
_has_not_found_phrase = re.compile(_NOT_FOUND_PHRASES).search


def why_not_content(page: ParsedPage) -> NonContent | None:
    """What a page is, if it is not real content. The status is not looked at: see `ParsedPage.is_error`."""
    markup = page.markup if isinstance(page.markup, Markup) else _NO_MARKUP
    length = len(page.text) - (markup.anchor_text or 0)
    if length <= _LONGEST_NOTICE:
        return _by_words(page, markup, length) or _by_outline(page, markup)
    may_be_notice = length <= _LONGEST_FRAMED_NOTICE and ("404" in page.title or "404" in page.text)
    return NonContent.NOT_FOUND if may_be_notice and _is_headed_not_found(page) else None


def _by_words(page: ParsedPage, markup: Markup, length: int) -> NonContent | None:
    links = markup.anchors or len(page.links)
    title_parts = [part.strip(_TITLE_PUNCTUATION) for part in _TITLE_PARTS.split(page.title.lower())]
    if any(map(_is_not_found_title, title_parts)):
        return NonContent.NOT_FOUND
    if links <= _FEW_LINKS and _is_challenge(page, title_parts, length):
        return NonContent.CHALLENGE
    if _is_login_wall(page, markup, title_parts, length):
        return NonContent.LOGIN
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


def _by_outline(page: ParsedPage, markup: Markup) -> NonContent | None:
    if not page.outline:
        return None
    if markup.headings and _is_headed_not_found(page):
        return NonContent.NOT_FOUND
    shows_nothing = (markup.images or 0) <= _IMAGES_OF_A_SHELL and not markup.listings
    return NonContent.SHELL if markup.scripts and shows_nothing and _is_only_a_frame(page, markup) else None


def _is_headed_not_found(page: ParsedPage) -> bool:
    """An article about missing pages may have such a heading too, but it has more to say."""
    headings = [heading for heading in main_headings(page) if len(heading) <= _LONGEST_HEADING]
    notices = {heading for heading in headings if _is_not_found_heading(heading.lower().strip(_TITLE_PUNCTUATION))}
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
        return bool(_has_cookie_notice(words))
    return len(words) <= _LONGEST_COPYRIGHT and ("©" in words or "all rights reserved" in words)


def _awaits_content(words: str) -> bool:
    if "javascript" in words:
        return len(words) <= _LONGEST_SCRIPT_NOTICE and bool(_has_script_notice(words))
    return len(words) <= _LONGEST_PLACEHOLDER and bool(_is_loading(words))


def _is_challenge(page: ParsedPage, title_parts: list[str], length: int) -> bool:
    if _is_challenge_title(title_parts[0]):
        return True
    return length <= _LONGEST_CHALLENGE and bool(_has_challenge_phrase(f"{page.title} {page.text}".lower()))


def _is_login_wall(page: ParsedPage, markup: Markup, title_parts: list[str], length: int) -> bool:
    """A short page may have a login form or a call to log in beside its content, so those alone are not enough."""
    is_titled = any(map(_is_login_title, title_parts))
    is_brief = length <= (_LONGEST_STUB if page.outline else _LONGEST_DEMAND)
    if not (is_titled or markup.forms or is_brief):
        return False
    text = page.text.lower()
    has_password = bool(markup.forms) and any(word in text for word in _PASSWORDS)
    if is_titled or (has_password and _is_headed_login(page)):
        return len(_own_text(page)) <= _LONGEST_LOGIN
    if has_password and length <= _LONGEST_BARE_FORM and len(page.links) <= _FEW_LINKS and _has_log_in(text):
        return True
    if not ((has_password or is_brief) and _has_login_demand(text)):
        return False
    own = _own_text(page, with_links=True).lower()
    return len(own) <= _LONGEST_DEMAND and bool(_has_login_demand(own))


def _is_headed_login(page: ParsedPage) -> bool:
    """Only the first heading counts, since a later one may be that of a box beside the content."""
    heading = next(main_headings(page), "")
    return bool(_is_login_title(heading.lower().strip(_TITLE_PUNCTUATION)))


def _own_text(page: ParsedPage, *, with_links: bool = False) -> str:
    if not page.outline:
        return page.text
    return " ".join(text for role, text in own_parts(page) if with_links or role is not Role.LINK)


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

import pytest

from thresher.records.pages import ParsedPage
from thresher.text.non_content import NonContent, why_not_content
from thresher.text.page import parse_html

SCRIPT = '<script src="/app.js"></script>'
MENU = "".join(f'<a href="/{n}">Department number {n}</a>' for n in range(200))
ARTICLE = "<p>The lock keeper opens the lower gates once the water is level.</p>" * 40
BARE_MENU = "".join(f'<a href="/{n}">Aisle {n}</a> ' for n in range(14))
COOKIES = "<div>We use cookies to improve your experience. Accept all. Reject all.</div>"
SMALL_PRINT = f"<p>{'Hartley is a family shop in York. ' * 12} We use cookies to remember your basket.</p>"
PICKS = "<h2>You may like</h2><li>Garden set</li><li>Violin set</li>"
NOSCRIPT = "<noscript>You need to enable JavaScript to run this app.</noscript>"
LOGIN_FORM = (
    "<form><label>Email</label><input><label>Password</label><input type=password><button>Log in</button></form>"
)
SHORT_ARTICLE = "<p>The lock keeper opens the lower gates once the water is level.</p>" * 14


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ("", NonContent.EMPTY),
        ("<title>Shop</title><img src=a.png>", NonContent.EMPTY),
        (f"<title>Shop</title><div id=root></div>{SCRIPT}", NonContent.SHELL),
        (f"<div id=app>読み込み中…</div>{SCRIPT}", NonContent.SHELL),
        (
            f"<noscript>Tämä sovellus ei toimi, ellei JavaScript ole käytössä selaimessasi.</noscript>{SCRIPT}",
            NonContent.SHELL,
        ),
        (f"<title>Un instant…</title><p>Patientez.</p>{SCRIPT}", NonContent.CHALLENGE),
        ("<title>Attention Required! | Cloudflare</title><p>Sorry.</p>", NonContent.CHALLENGE),
        (f"<title>Making sure you're not a bot!</title><p>Calculating</p>{SCRIPT}", NonContent.CHALLENGE),
        ("<title>shop.example</title><p>Подтвердите, что вы человек.</p>", NonContent.CHALLENGE),
        (f"<title>Page not found – The Mill</title>{MENU}<p>Try a search.</p>", NonContent.NOT_FOUND),
        (f"<title>Mylly | Virhe 404</title>{MENU}", NonContent.NOT_FOUND),
        (f"<title>The Mill</title>{MENU}<p>The page you asked for doesn't exist.</p>", NonContent.NOT_FOUND),
        ("<title>商店</title><p>抱歉，页面不存在</p>", NonContent.NOT_FOUND),
        ('<meta http-equiv="refresh" content="0;/new"><a href="/new">Moved here</a>', NonContent.REDIRECT),
        (f"<title>Hartley</title><h1>404 Page not found</h1>{PICKS}{SMALL_PRINT}", NonContent.NOT_FOUND),
        (f"{MENU}<h1>Oops! That page can't be found.</h1>{PICKS}{SMALL_PRINT}", NonContent.NOT_FOUND),
        (f"<h1>Hartley</h1><h2>Product <b>not found</b></h2>{SMALL_PRINT}", NonContent.NOT_FOUND),
        (f"<h1 class=h1>Seite nicht gefunden</h1>{SMALL_PRINT}", NonContent.NOT_FOUND),
        (f"<h1>404</h1>{PICKS}<footer>{ARTICLE}</footer>", NonContent.NOT_FOUND),
        (f"<title>Rye set</title>{BARE_MENU}<div id=root></div>{NOSCRIPT}{SCRIPT}", NonContent.SHELL),
        (f"<title>Rye set</title>{BARE_MENU}<div id=root>Loading...</div>{SMALL_PRINT}{SCRIPT}", NonContent.SHELL),
        (f"<title>Rye set</title><div id=root></div>{COOKIES}{SCRIPT}", NonContent.SHELL),
        (f"<header><h1>Hartley</h1><nav>{MENU}</nav></header><footer>York</footer>{SCRIPT}", NonContent.SHELL),
        ('<meta http-equiv="refresh" content="0;/check">', NonContent.REDIRECT),
        (f"<title>Sign in · The Mill</title>{MENU}{LOGIN_FORM}", NonContent.LOGIN),
        (f"<title>Log In ‹ The Mill</title>{LOGIN_FORM}<footer>{SHORT_ARTICLE}</footer>", NonContent.LOGIN),
        ("<title>Sign in to The Mill</title><a href=/sso>Continue with your firm's account</a>", NonContent.LOGIN),
        (f"<title>Rye set</title>{MENU}<h1>Member login</h1>{LOGIN_FORM}", NonContent.LOGIN),
        (f"<title>Rye set</title>{LOGIN_FORM}", NonContent.LOGIN),
        (f"<nav>{MENU}</nav><h1>Rye set</h1><p>Please <a href=/in>log in</a> to view this page.</p>", NonContent.LOGIN),
        ("<h1>Protected: Rye</h1><form>This content is password protected. Password:</form>", NonContent.LOGIN),
        ("<title>Mühle | Anmelden</title><form>Benutzername Passwort</form>", NonContent.LOGIN),
        (f"<title>Service Unavailable | The Mill</title>{MENU}<p>Try later.</p>", NonContent.NOTICE),
        ("<title>Moulin</title><p>Le site est actuellement en maintenance.</p>", NonContent.NOTICE),
        ("<title>The Mill</title><p>This site is not available in your country.</p>", NonContent.NOTICE),
        ("<title>Under maintenance</title><p>Try later.</p>", NonContent.NOTICE),
        (f"<title>Site offline</title>{MENU}<p>Our site is down for maintenance. {'Sorry. ' * 30}", NonContent.NOTICE),
        ("<p>Briefly unavailable for scheduled maintenance. Check back in a minute.</p>", NonContent.NOTICE),
        ("<p>Sorry, but we're performing some maintenance at the moment.</p>", NonContent.NOTICE),
        ("<h1>お知らせ</h1><p>ただいまメンテナンス中です。</p>", NonContent.NOTICE),
        ("<p>当サイトは現在メンテナンス中です。</p>", NonContent.NOTICE),
        ("<title>商店</title><p>请登录后查看</p>", NonContent.LOGIN),
    ],
)
def test_a_stand_in_for_content_is_named(html, expected):
    assert why_not_content(parse_html("http://a.test/x", html)) is expected


@pytest.mark.parametrize(
    "html",
    [
        "<p>Closed on Mondays.</p>",
        "<title>Maintenance</title><p>We service boilers in York. Ring for a quote.</p>",
        f"<title>429 Too Many Requests</title>{SHORT_ARTICLE}",
        f"<title>Too Many Requests | API reference</title>{MENU}<p>{'A key has sixty calls a minute. ' * 5}",
        f"<title>We'll be back soon! | Towpath Cafe</title>{MENU}<p>The cafe closes from 3 to 17 January.",
        f"<title>Lock 3: Closed for maintenance</title>{MENU}<p>It gets new oak gates this winter.",
        "<title>Help</title><p>A 503 means that the server is overloaded. Your basket is kept for an hour.",
        "<title>Lock 17</title><p>The paddle is unavailable due to planned maintenance from 4 to 9 March.",
        "<title>Lock 17</title><p>We are performing maintenance on the gates. The ferry service is too busy.",
        "<title>市民プール</title><p>第二プールは現在メンテナンス中です。",
        f"{MENU}<p>The shop is down for maintenance on Sunday.</p><h1>Rye set</h1><p>Six loaves.</p>",
        f"<title>Contact</title><p>Ring the bell.</p><a href=/>Home</a>{SCRIPT}",
        f"<title>Index</title>{MENU}{SCRIPT}",
        f"<title>404 Not Found</title>{ARTICLE}",
        f"<title>Just a moment</title>{ARTICLE}",
        "<title>Peugeot 404 spare parts</title><p>Doors and wings.</p>",
        f'<meta http-equiv="refresh" content="0;http://b.test/">{ARTICLE}',
        f"<title>Write to us</title>{MENU}<p>Show that you are human.</p>{SCRIPT}",
        f"<title>HTTP</title><h1>404 Not Found</h1>{SHORT_ARTICLE}",
        f"<h1>How to fix a 404 page not found error</h1>{SMALL_PRINT}",
        f"<div hidden><h1>404</h1></div><h1>Opening hours</h1>{SMALL_PRINT}",
        f"{BARE_MENU}{NOSCRIPT}<p>Closed on Mondays.</p>{COOKIES}{SCRIPT}",
        f"<title>Index</title>{NOSCRIPT}{MENU}{SCRIPT}",
        f"<nav>{MENU}</nav>{NOSCRIPT}{'<img src=a.jpg>' * 9}{SCRIPT}",
        f"<nav>{MENU}</nav><iframe src=/film></iframe>{SCRIPT}",
        f"<div id=root><div hidden>{SHORT_ARTICLE}</div></div>{SCRIPT}",
        f"<header><p>{'We mend boilers in York. ' * 5}</p></header>{SCRIPT}",
        f"<div class=menu>Soup, bread and cheese, all from the farms of the valley.</div>{SCRIPT}",
        f"<h1>Cookie policy</h1>{SMALL_PRINT}{SCRIPT}",
        f"<div>{'We mend boilers in York.<br>' * 9}© Hartley</div>{SCRIPT}",
        f"<title>Login | Lucky Slots</title>{LOGIN_FORM}{SHORT_ARTICLE}",
        "<title>Login fails after an update</title><p>Clear the cache and reset your password.</p>",
        f"{MENU}<h1>Opening hours</h1><p>Closed on Mondays.</p><aside><h2>Log in</h2>{LOGIN_FORM}</aside>",
        "<h1>Snow</h1><p>The first of the year.</p><p>You must be logged in to post a comment.</p>",
        "<h1>Rye set</h1><p>Six loaves.</p><p>Log in to see prices.</p>",
        f"<h1>Locks</h1>{SHORT_ARTICLE}<p>Sign in to continue reading.</p>{LOGIN_FORM}",
    ],
)
def test_short_pages_and_pages_about_errors_are_content(html):
    assert why_not_content(parse_html("http://a.test/x", html)) is None


def test_a_page_without_markup_goes_by_its_words():
    assert why_not_content(ParsedPage("http://a.test/", " ")) is NonContent.EMPTY
    assert why_not_content(ParsedPage("http://a.test/", "Checking your browser")) is NonContent.CHALLENGE
    assert why_not_content(ParsedPage("http://a.test/", "Notes on JavaScript")) is None


@pytest.mark.parametrize(
    "title",
    [
        "bash: pip: not found - Questions",
        "Not Found: a memoir",
        "Episode 404: The one about bees",
        "Access Denied: how libraries fail their readers",
        "Security Check | Airport guide",
    ],
)
def test_an_article_is_content_whatever_a_piece_of_its_title_says(title):
    assert why_not_content(parse_html("http://a.test/", f"<title>{title}</title>{SHORT_ARTICLE}")) is None
    assert why_not_content(parse_html("http://a.test/", f"<title>{title}</title><p>Sorry.")) is not None


def test_a_crash_report_is_a_notice_unless_a_page_quotes_it():
    report = "<b>Fatal error</b>: Uncaught Exception: Too many connections in /var/www/db.php:12"
    assert why_not_content(parse_html("http://a.test/", report)) is NonContent.NOTICE
    assert why_not_content(parse_html("http://a.test/", f"<title>Help!</title><p>I get {report}")) is None
    assert why_not_content(ParsedPage("http://a.test/", "Read the Traceback (most recent call last) first.")) is None


def test_a_manuals_page_on_logging_in_is_no_login_wall():
    page = parse_html("http://a.test/api", "<title>Login</title><p>Gives a token.</p><pre>POST /v1/login</pre>")
    assert why_not_content(page) is None


ON_404 = (
    "<p>The HTTP <code>404 Not Found</code> status tells a client that the server has nothing at the address. "
    "Links that end in a 404 are called <a href=/rot>dead links</a>, and they gather as a site grows older.</p>"
    "<p>The status does not say whether the absence will last. A server that knows so sends 410 in its place, "
    'and many sites dress the response up with a heading such as "Page not found" and a search box.</p>'
)
ON_CAPTCHAS = (
    "<p>From the free encyclopedia</p><p>A <b>CAPTCHA</b> is a test by which a site asks you to show that you are "
    "human, most often by reading bent letters. The first ones guarded the sign-up forms of mail services.</p>"
    "<p>Programs now solve a plain CAPTCHA faster than people do, so newer tests watch how the pointer moves.</p>"
    "<p>Blind readers are often shut out by them.</p>"
)
ON_429 = (
    "<p>The status <b>429 Too Many Requests</b> tells that a client has sent too many requests in some span "
    "of time. Asking a client to slow down in this way is known as rate limiting.</p><p>A header may come with the "
    "response, which gives the number of seconds that the client should let pass before its next attempt.</p>"
)


@pytest.mark.parametrize("more", ["", SHORT_ARTICLE], ids=["brief", "longer"])
@pytest.mark.parametrize(
    ("path", "html"),
    [
        ("/docs/1", f"<title>404 Not Found - HTTP | Docs</title><nav>{MENU}</nav><h1>404 Not Found</h1>{ON_404}"),
        ("/docs/2", f"<title>Page not found</title>{ON_404}"),
        ("/docs/3", f"<title>Docs</title><h1>Error 404</h1>{ON_404}"),
        ("/wiki/1", f"<title>CAPTCHA</title><h1>CAPTCHA</h1>{ON_CAPTCHAS}"),
        ("/wiki/2", f"<title>CAPTCHA - Encyclopedia</title><p>Please donate.<h1>CAPTCHA</h1>{ON_CAPTCHAS}"),
        ("/wiki/3", f"<title>What is a CAPTCHA?</title>{ON_CAPTCHAS}"),
        ("/status/429", f"<title>429 Too Many Requests - HTTP | Docs</title>{ON_429}"),
    ],
)
def test_an_article_on_the_error_that_its_title_names_is_content(path, html, more):
    assert why_not_content(parse_html(f"http://a.test{path}", html + more)) is None


@pytest.mark.parametrize("path", ["/x", "/404.html", "/captcha"])
@pytest.mark.parametrize(
    "html",
    [
        f"<title>404 Not Found</title><h1>404</h1><p>Lost?</p>{SHORT_ARTICLE}",
        f"<title>404 Not Found</title><h1>404</h1><p>Sorry, there is nothing here.</p>{ON_404}",
        f"<title>404 Not Found</title><h1>Oops! That did not work</h1>{ON_404}",
        f"<title>Fehler 404</title><p>Die Seite wurde nicht gefunden.</p>{ON_404}",
        f"<title>404</title><p>A 404 is all that we have in place of the page you are looking for.</p>{ON_404}",
        f"<title>Captcha</title><p>Checking your browser.</p>{ON_CAPTCHAS}",
        f"<title>Captcha</title><p>Solve the captcha in the picture to continue to the shop.</p>{ON_CAPTCHAS}",
        f"<title>Captcha</title><p>Bitte lösen Sie das Captcha, damit es weitergehen kann.</p>{SHORT_ARTICLE}",
        f"<title>Just a moment...</title>{ON_CAPTCHAS}",
        f"<title>429 Too Many Requests</title><p>You have sent too many requests, which is why this is a 429.{ON_429}",
    ],
)
def test_a_stand_in_that_goes_on_to_explain_itself_is_still_one(path, html):
    assert why_not_content(parse_html(f"http://a.test{path}", html)) is not None

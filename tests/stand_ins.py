"""Made-up pages in the shapes that firewalls and busy servers send in place of any other."""

from hashlib import sha256

from thresher.text.page import parse_html

COOKIE_SCRIPT = (
    '<script src="/aes.js"></script><script>document.cookie="pass=1";location.href="/?i=1"</script>'
    "<noscript>Turn on JavaScript to see this site.</noscript>"
)
VENDOR_SCRIPT = '<meta name=robots content="noindex,nofollow"><script src="/_Incapsula_Resource?a=1"></script>'
MAINTENANCE = "<title>Maintenance</title><p>We are down for planned maintenance until noon."

TEMPORARY = {
    "/cookie": COOKIE_SCRIPT,
    "/vendor": VENDOR_SCRIPT,
    "/frame": "<meta name=robots content=noindex><iframe src=/check></iframe>",
    "/captcha": '<meta http-equiv=refresh content="0;/.well-known/sgcaptcha/?r=%2F">',
    "/interstitial": """<meta http-equiv=refresh content="5; URL='/?bm-verify=A'"><script></script>""",
    "/return": '<meta http-equiv=refresh content="0;/gate?to=%2Freturn">',
    "/again": '<meta http-equiv=refresh content="3;/again?try=2">',
    "/maintenance": MAINTENANCE,
    "/rate": "<title>429 Too Many Requests</title><meta name=robots content=noindex><p>Slow down.",
    "/empty": "<html></html>",
}
LASTING = {
    "/moved": '<meta http-equiv=refresh content="0;/30-day-challenge"><meta name=robots content=noindex>',
    "/abroad": '<meta http-equiv=refresh content="0;http://b.test/?from=%2Fabroad">',
    "/missing": "<title>Page not found</title><script></script>",
    "/unlisted": "<title>Shop</title><meta name=robots content=noindex><div id=root></div><script></script>",
    "/blanked": "<meta name=robots content=noindex>",
}

MENU = "".join(f"<a href=/aisle/{name}>{name}</a> " for name in "abcdefghijkl")
TOWNS = ["Leeds", "York", "Hull", "Bath", "Ely"]
VARYING_NOTICES = [
    "<title>Estetty</title><p>Pyyntösi estettiin. Viite: {id}",
    f"<title>Mylly</title>{MENU}<p>Sivua ei löytynyt. Virhetunnus {{id}}, osoite 192.0.2.{{count}}",
    f"<title>Mylly</title>{MENU}<p>Pyyntösi estettiin klo 10:15:{{count}}. Viite: {{id}}",
    "<title>拦截</title><p>您的请求已被拦截，编号：{id}。请联系管理员",
    f"<title>Ei löydy: {{path}}</title>{MENU}<p>Sivua {{path}} ei ole.",
]
QUEUE = "<title>Jono</title><p>Olet jonossa sijalla {count}. Päivitetty 10:{count}"
RESULT = "<title>Result</title><p>Finish time 0:{count}:1{number}. Chip time 0:{count}:0{number}."
SHORT_PAGES = [
    RESULT + MENU,
    "<title>Plumber</title><p>The best plumber in {town}. Ring today for a free quote.<script></script>",
    "<title>Bolts</title><p>Steel bolt, size M{number}, in boxes of a hundred or by weight.<script></script>",
    "<title>Bolts</title><p>Steel bolt, in boxes, at £{count}.",
    "<title>Part {id}</title><p>The part {id} is in stock.",
    f"<title>Bolts</title>{MENU}<p>Steel bolt, {{count}} mm, EAN 40063813339{{count}}.",
]


def pages_like(template):
    """One for each town. `number` is in its URL, and `count` is not."""
    pages = []
    for number, town in enumerate(TOWNS):
        path = f"/{town}-{number}"
        id = sha256(path.encode()).hexdigest()[:16]
        html = template.format(path=path, town=town, number=number, count=number + 20, id=id)
        pages.append(parse_html(f"http://a.test{path}", html))
    return pages

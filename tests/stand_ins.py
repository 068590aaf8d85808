"""Made-up pages in the shapes that firewalls and busy servers send in place of any other."""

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

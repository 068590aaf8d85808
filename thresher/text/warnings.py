"""Whether a post calls something a scam, as people do who warn of a link."""

import re

_ACCUSATION = re.compile(
    r"(?<!not a )(?<!no )\b(?:scam(?:s|mers?)?|phishing|fraud\w*|malware|fake (?:site|page|link|login)"
    r"|do(?:n['’]?t| not) (?:click|open|fall for)|estafa|golpe|arnaque|betrug|truffa|oplichting|мошенни\w+)\b"
    r"|詐欺|诈骗|詐騙"
)


def is_warning(text: str) -> bool:
    """
    >>> is_warning("Careful, it is a SCAM"), is_warning("Free money, not a scam")
    (True, False)
    """
    return bool(_ACCUSATION.search(text.lower()))

import re


def address_of(server):
    """The URL that a starting `thresher serve` announces on its standard error."""
    said = ""
    for line in server.stderr:
        if found := re.search(r"http://\S+", line):
            return found[0]
        said += line
    raise AssertionError(said)

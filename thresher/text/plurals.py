"""A count with its noun."""


def counted(count: int, noun: str) -> str:
    """
    >>> counted(1, "page"), counted(2000, "parked host")
    ('1 page', '2,000 parked hosts')
    """
    return f"{count:,} {noun}{'s' * (count != 1)}"

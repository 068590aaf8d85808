import pytest

from thresher.errors import BadCall
from thresher.text.durations import parse_duration


@pytest.mark.parametrize("text", ["1h30", "1 000", "1 500s", "1,5h", "5ms", "1mo", "h", ""])
def test_a_length_that_could_be_misread_is_refused(text):
    with pytest.raises(BadCall, match="not a length of time"):
        parse_duration(text)

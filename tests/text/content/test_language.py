import pytest

from thresher.text.content.language import language_of

ENGLISH = "The train will not run today, because the line is still closed after the storm."
GALICIAN = "O tren non vai circular hoxe, porque a liña segue pechada despois da tormenta que houbo na costa."


@pytest.mark.parametrize(
    ("text", "claim", "code"),
    [
        (ENGLISH, "", "en"),
        (ENGLISH, "de-DE", "en"),
        (ENGLISH, "gl", "en"),
        (GALICIAN, "gl_ES", "gl"),
        (
            "Поезд сегодня не пойдёт, потому что линия всё ещё закрыта после бури. Пассажиров повезут автобусы.",
            "en",
            "ru",
        ),
        ("我们用 Kubernetes 和 PostgreSQL 部署了 TypeScript application 的服务", "en", "zh"),
        ("Taxi", " PT-br", "pt"),
        ("Bread", "en", "en"),
        ("Taxi", "deu", "de"),
        ("Taxi", "{{ lang }}", None),
        ("12345", "zxx", None),
    ],
)
def test_the_text_decides_and_the_claim_settles_doubts(text, claim, code):
    assert language_of(text, claim) == code


def test_one_passage_in_the_claimed_language_does_not_confirm_the_claim():
    german = "Der Zug fährt heute nicht, weil die Strecke nach dem Sturm noch immer gesperrt ist. " * 10
    assert language_of(german + ENGLISH + german, "en") == "de"
    assert language_of(ENGLISH + german, "en") == "de"

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from thresher.text.content.main import MainContent
from thresher.text.page import parse_html

URL = "http://site.test/"
FIRST = "We rebuilt the mill's wheel last spring, and it has turned without a pause for eight months since then."
LAST = "The flour is coarser than we had hoped, but the bakers in the village say that they prefer it that way."
MENU = (
    "<ul>" + "".join(f"<li><a href=/{name}>{name}</a></li>" for name in ("Home", "Shop", "About", "Contact")) + "</ul>"
)
COOKIES = "We use cookies to improve your experience. By continuing you accept our privacy policy."
FRAMES = {
    "semantic": f"""<header><a href=/>The Mill</a><nav>{MENU}</nav></header><main><article>{{}}</article></main>
        <aside><h3>Related</h3>{MENU}</aside><footer><p>© 2024 The Mill. All rights reserved.</footer>
        <div class=cookie-banner><p>{COOKIES}</p><button>Accept</button></div>""",
    "classes": f"""<div id=cookie-notice>{COOKIES}</div><div class=top>{MENU}</div><div class=post>{{}}</div>
        <div class=sidebar>{MENU}</div><div class=footer>© 2024 The Mill. All rights reserved.</div>""",
    "bare": f"{MENU}{{}}",
}


def text_of(html):
    return MainContent(parse_html(URL, html)).text


@pytest.mark.parametrize("frame", FRAMES.values(), ids=FRAMES)
@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("<h2>Parts</h2>", "Parts"),
        ("<ul><li>Oak<li>Iron<ol><li>Rim<li><p>Nails</p></ol></ul>", "- Oak\n- Iron\n  1. Rim\n  2. Nails"),
        (
            "<pre><code>def turn():\n    <b>return</b> 1 &lt; 2\n\nturn()\n</code></pre>",
            "def turn():\n    return 1 < 2\n\nturn()",
        ),
        ("<pre><div>if x:</div><div>  y</div></pre>", "if x:\n  y"),
        ("<table><tr><th>Year<th>Sacks<tr><td>2023<td><p>41</table>", "Year\tSacks\n2023\t41"),
        ("<p>H<sub>2</sub>O is <em>un</em>usual, <a href=/w>see</a>.<br>So.", "H2O is unusual, see.\nSo."),
        (
            "<table><tr><th><th>Free<th>Pro<tr><td>Backups<td><img><td hidden><td>yes<tr><td>Adverts<td>no<td></table>",
            "\tFree\tPro\nBackups\t\tyes\nAdverts\tno",
        ),
        (
            "<table><tr><th rowspan=2>Mill<th colspan=2>Sacks<th rowspan=2>Owner<tr><th>Rye<th>Oat"
            "<tr><td>Ely<td colspan=' 2'>shut<td>Ann</table>",
            "Mill\tSacks\t\tOwner\n\tRye\tOat\nEly\tshut\t\tAnn",
        ),
        (
            "<table><tr><td rowspan=2>Rye<td>dark<tr><td>light<tr><td>Oat<td>fine</table>",
            "Rye\tdark\n\tlight\nOat\tfine",
        ),
        (
            "<table><tr><td>a<td rowspan=3>b<td>c<tr><td><img><tr><td>d<td>e<tr><td>f<td>g</table>",
            "a\tb\tc\nd\t\te\nf\tg",
        ),
        ("<table><tbody><tr><td rowspan=0>a<td>b<tr><td>c<td>d<tbody><tr><td>e<td>f</table>", "a\tb\n\tc\td\ne\tf"),
        ("<table><tr><td rowspan=2><img><td>Rye bread<tr><td>Baked daily</table>", "Rye bread\nBaked daily"),
        ("<table><tr><td colspan=0>a<td colspan=x rowspan=-2>b<td>c<tr><td>d<td>e<td>f</table>", "a\tb\tc\nd\te\tf"),
        (f"<table><tr><td colspan={'9' * 30}>a<td>b</table>", "a" + "\t" * 64 + "b"),
        ("<ol start=3><li>Pour<li>Stir</ol><ol reversed><li>Oak<li>Iron</ol>", "3. Pour\n4. Stir\n\n2. Oak\n1. Iron"),
        (
            "<p>Of 10<sup>6</sup> m<sup>2</sup>, 10<sup>-3</sup> burnt in 1998<sup><a href=#2>2</a></sup>.",
            "Of 10^6 m2, 10^-3 burnt in 1998 2.",
        ),
        ("<h2>Parts<a class=headerlink href=#parts>¶</a></h2>", "Parts"),
        ("<pre><span class=linenos>1</span>if x:\n<span class=linenos>2</span>  y</pre>", "if x:\n  y"),
        ("<blockquote><p>It turns.</blockquote>", "It turns."),
        ("<p><span>Price</span><span>$5</span> <span>T</span><span>HE</span> end", "Price $5 THE end"),
    ],
)
def test_an_article_comes_out_whole_and_alone(frame, html, text):
    page = frame.format(f"<h1>The wheel</h1><p>{FIRST}</p>{html}<p>{LAST}</p>")
    assert text_of(page) == f"The wheel\n\n{FIRST}\n\n{text}\n\n{LAST}"


@pytest.mark.parametrize("frame", FRAMES.values(), ids=FRAMES)
@pytest.mark.parametrize("ending", ["<ul><li>Oak<li>Iron</ul>", "<pre>Oak\nIron</pre>", "<p>Of oak, and Iron</p>"])
def test_an_article_keeps_a_short_ending(frame, ending):
    text = text_of(frame.format(f"<h1>The wheel</h1><p>{FIRST}</p><p>{LAST}</p><h2>Parts</h2>{ending}"))
    assert "\n\nParts\n\n" in text and text.endswith("Iron")


@pytest.mark.parametrize(
    "hiding",
    [
        "hidden",
        "aria-hidden=true",
        "style='color:red; DISPLAY : none'",
        "style=visibility:hidden",
        "style='position:absolute;left:-9999px'",
        "style=font-size:0px",
        "class=sr-only",
        "class='p-2 hidden'",
        "class=secret",
    ],
)
def test_hidden_text_stays_out_however_long(hiding):
    html = f"<style>p {{margin:0}} .secret {{display:none}}</style><p>{FIRST} <span {hiding}>Pills</span></p>"
    assert text_of(f"{html}<div {hiding}>{'Buy cheap pills here today. ' * 50}</div><p>{LAST}") == f"{FIRST}\n\n{LAST}"


@pytest.mark.parametrize(
    "html",
    [
        f"<body style=display:none><h1>Mill</h1><p>{FIRST}",
        f"<div hidden id=streamed><h1>Mill</h1><p>{FIRST}</div>",
        f"<nav><a href=/>Home</a><h1>Mill</h1><p>{FIRST}",
        f"<h1>Mill</h1><p class='hidden md:block'>{FIRST}",
        f"<p>{LAST}<p>{LAST} Again.<h2>Mill</h2><div hidden=until-found><p>{FIRST}</div>",
        f"<h1>Mill</h1><div aria-hidden=false style=font-size:0><p>{FIRST}",
        f"<style>@media print {{ .a {{display:none}} }}</style><h1>Mill</h1><p class=a>{FIRST}",
    ],
)
def test_what_only_seems_hidden_is_kept(html):
    assert text_of(html).endswith(f"Mill\n\n{FIRST}")


def test_an_article_in_another_script_is_found():
    paragraphs = [
        "水车去年春天修好了，从那以后已经连续转了八个月。",
        "面粉比我们希望的粗一些，不过村里的面包师说他们更喜欢这样。",
    ]
    menu = "".join(f"<a href=/{name}>{name}</a> " for name in ("首页", "商店", "关于"))
    html = f"<div>{menu}</div><div><h1>水车</h1><p>{paragraphs[0]}<p>{paragraphs[1]}</div><div>{menu}</div>"
    assert text_of(html) == "\n\n".join(["水车", *paragraphs])


PIECES = "<p> <li> <ol> </ol> <pre> </pre> <table><td> <td> <h1> <a> </a> <br> <nav> </nav> word 東".split()
soup = st.lists(st.sampled_from([*PIECES, " ", "<b hidden>", "</b>"]), max_size=30).map("".join)


@settings(max_examples=300, deadline=None)
@given(soup, st.integers(0, 60))
def test_the_content_of_any_page_is_part_of_its_text_even_if_that_was_cut(html, length):
    page = parse_html(URL, html)
    for each in (page, replace(page, text=page.text[:length])):
        letters = iter(page.text)
        assert all(letter in letters for letter in MainContent(each).text if letter.isalpha())


@settings(deadline=None)
@given(st.text("<(>/+ |=019p", max_size=30), st.text(max_size=20))
def test_a_damaged_outline_does_no_harm(outline, text):
    page = replace(parse_html(URL, ""), outline=outline, text=text)
    assert {letter for letter in MainContent(page).text if letter.isalpha()} <= set(text)


def test_what_react_streams_is_content():
    html = f'<main><h1>The wheel</h1><p>{FIRST}</main><div hidden id="S:0"><p>{LAST}</div>'
    assert LAST in text_of(html)
    assert LAST not in text_of(html.replace("S:0", "Sale"))

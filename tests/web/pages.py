"""What the browser tests do with a page."""

from playwright.sync_api import expect


def visit(page, server, view=""):
    page.goto(f"{server.base_url}#/{view}")


def shows(page, text):
    expect(page.locator("main")).to_contain_text(text)


def warning(page):
    return page.locator("#alert")


def click(page, name):
    page.get_by_role("button", name=name).click()


def assert_inert_and_fits_a_phone(page):
    page.set_viewport_size({"width": 360, "height": 740})
    assert page.locator("main :is(img, script), #alert :is(img, script)").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 360

"""Reading and operating a report in the browser."""

from playwright.sync_api import expect


def wait_until_rendered(page):
    expect(page.locator("main")).to_have_attribute("aria-busy", "false")


def open_tab(page, name):
    tab = page.locator("nav").get_by_role("link", name=name)
    tab.click()
    expect(tab).to_have_attribute("aria-current", "page")


def download_file(page, file_format, title):
    """Return the path of the download of the figure whose title contains `title`."""
    with page.expect_download() as event:
        page.locator(f'[aria-label^="Download as {file_format}"][aria-label*="{title}"]:visible').click()
    return event.value.path()


def find_topic(fit, word):
    return int(fit.topic_word[:, fit.vocabulary.index(word)].argmax())


def get_listed_topics(page):
    wait_until_rendered(page)
    return [int(text) for text in page.locator(".row > b").all_inner_texts()]


def get_shares(page, selector):
    wait_until_rendered(page)
    cells = page.locator(f"{selector} tr :is(th, td:last-child)").all_text_contents()
    return dict(zip(cells[::2], cells[1::2], strict=True))


def has_overflow(page):
    return page.evaluate("document.documentElement.scrollWidth > innerWidth")

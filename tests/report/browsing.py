"""What a user does on the page, in either browser."""

import os
from copy import copy
from dataclasses import replace
from xml.etree import ElementTree

IS_FIREFOX = os.environ.get("HANDFUL_BROWSER") == "firefox"
DOWNLOADS = {}  # Firefox's folder, by browser


def with_model(study, model):
    """The study, with a written model in place of the one that was found."""
    estimator = copy(study.estimator)
    estimator.model_ = model
    return replace(study, estimator=estimator)


def wait_until_drawn(page):
    page.wait_for_selector("body[data-ready]")


def leave_and_come_back(page):
    page.goto("about:blank")
    page.evaluate("setTimeout(() => history.back())")  # go_back never returns in Firefox
    wait_until_drawn(page)


def downloaded(page, button):
    """The file's name and text."""
    if not IS_FIREFOX:
        with page.expect_download() as download:
            button.click()
        return download.value.suggested_filename, download.value.path().read_text("utf-8")
    folder = DOWNLOADS[page.context.browser]  # it announces no download from a local page
    button.click()
    for _ in range(300):
        page.wait_for_timeout(100)
        if len(files := list(folder.iterdir())) == 1 and files[0].stat().st_size:
            break
    text = files[0].read_text("utf-8")
    files[0].unlink()
    return files[0].name, text


def tool(page, plot, name):
    return page.locator(f"#{plot} + .tools .{name}")


def downloaded_svg(page, plot):
    svg = ElementTree.fromstring(downloaded(page, tool(page, plot, "download"))[1])
    assert not svg.findall(".//{*}image")  # which would be a bitmap
    return svg


def numbers(page, cells):
    texts = page.locator(cells).all_text_contents()
    return [float(it.strip("<> %").replace("\N{MINUS SIGN}", "-") or 0) for it in texts]


def assert_fits_a_phone_and_paper(page):
    overflow = "document.documentElement.scrollWidth - document.documentElement.clientWidth"
    smallest = """() => Math.min(...[...document.querySelectorAll("header *, main *")]
        .filter((it) => it.checkVisibility() && it.textContent.trim() && !it.closest("svg tspan"))
        .map((it) => parseFloat(getComputedStyle(it).fontSize)))"""
    page.evaluate("dispatchEvent(new Event('beforeprint'))")  # which unfolds all
    if not IS_FIREFOX:  # which prints, but cannot pretend to
        page.emulate_media(media="print")
        page.set_viewport_size({"width": 688, "height": 1000})  # A4, less its margins
        assert page.evaluate(overflow) == 0  # or the browser would shrink the page
    assert page.evaluate(smallest) >= 12  # pixels, which are 9 points
    page.set_viewport_size({"width": 390, "height": 800})
    page.emulate_media(media="screen")
    page.evaluate("dispatchEvent(new Event('afterprint'))")
    page.evaluate("redrawResized()")
    assert page.evaluate(overflow) == 0
    assert page.locator("#scores .main-svg").first.bounding_box()["width"] < 390
    scrolled = "(boxes) => boxes.filter((it) => it.scrollWidth > it.clientWidth).length"
    assert page.locator(".scrolls:has(.wide)").evaluate_all(scrolled) == 0

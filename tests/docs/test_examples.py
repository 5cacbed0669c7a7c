"""Each page's examples run and print its samples' words, and its links lead somewhere."""

import re

import pytest
from docs.pages import EXAMPLES, PAGES, excerpt, is_sentence, run_page, tokens

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda it: it.name)


def has_examples(page):
    return any(it.info in EXAMPLES for it in tokens(page))


def wording(sample):
    """What does not depend on the data: each sentence's and heading's words, up to any list."""
    found = []
    for paragraph in sample.strip().split("\n\n"):
        lines = paragraph.splitlines()
        for line in lines if is_sentence(lines[0]) else lines[:1]:
            opening = re.split(": | = ", re.sub(r"'.*?'|\".*?\"", "", line))[0]
            found.append([word.removesuffix("s") for word in re.findall("[A-Za-z]+", opening)])
    return found


@pytest.mark.parametrize("page", list(filter(has_examples, PAGES)), ids=lambda it: it.name)
@pytest.mark.usefixtures("reader")
def test_the_examples_run_and_print_the_samples(page):
    for sample, printed in run_page(page):
        assert wording(excerpt(printed, like=sample.content)) == wording(sample.content)


def test_the_readme_quotes_the_samples_of_other_pages():
    def lines(page):
        samples = (it.content for it in tokens(page) if it.info == "output")
        return {line for sample in samples for line in sample.splitlines()} - {"..."}

    readme, *others = map(lines, PAGES)
    assert readme
    assert not readme.difference(*others)


def test_an_excerpt_takes_new_figures_and_whole_formulas():
    printed = "Read 9 rows.\n\nscore = 2*a\n  + b\n\nAUC:\n0.7 or so.\nC-index:\n0.6 or so.\n"
    assert excerpt(printed, like="score = 3*c\n\nC-index:\n0.9 or so.\n") == (
        "score = 2*a\n  + b\n\nC-index:\n0.6 or so.\n"
    )
    assert excerpt(printed, like="score = 3*c\n...\n") == "score = 2*a\n...\n"


@each_page
def test_no_example_escapes_by_lacking_a_language(page):
    blocks = (it for it in tokens(page) if it.type in ("fence", "code_block"))
    assert not [it.content for it in blocks if it.info not in (*EXAMPLES, "output", "json", "text")]


def anchors(page):
    """As GitHub makes them from the headings."""
    found = tokens(page)
    titles = (found[at + 1].content for at, it in enumerate(found) if it.type == "heading_open")
    return {re.sub(r"[^\w -]", "", it.lower()).replace(" ", "-") for it in titles}


def resolves(page, link):
    name, _, anchor = link.partition("#")
    target = page.parent / name if name else page
    return target.exists() and (not anchor or anchor in anchors(target))


@each_page
def test_relative_links_resolve(page):
    inline = (it for token in tokens(page) for it in token.children or ())
    links = filter(None, (it.attrGet("href") or it.attrGet("src") for it in inline))
    assert not [it for it in links if ":" not in it and not resolves(page, it)]

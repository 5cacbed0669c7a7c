"""Each page's `python` and `sh` examples run, in order, and its links lead somewhere."""

import os
import re
import shlex
import subprocess
import sys
from contextlib import ExitStack, redirect_stdout
from pathlib import Path

import pytest
from markdown_it import MarkdownIt
from plotly.graph_objects import Figure

from docs import stand_ins
from handful.cli.app import main
from handful.estimators import base

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
GENERATIONS = 2  # in place of a search's own budget

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda it: it.name)


def tokens(page):
    return MarkdownIt("js-default").parse(page.read_text(encoding="utf-8"))


@pytest.fixture
def reader(tmp_path, monkeypatch):
    """A folder that holds the stand-ins alone. Searches are short, and no browser opens."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setattr(sys, "path", ["", *sys.path])  # as at Python's prompt
    monkeypatch.setattr(Figure, "show", lambda _: None)
    job = base.Job

    def short_job(*fields):
        asked = job(*fields)
        return asked._replace(max_generations=asked.max_generations or GENERATIONS)

    monkeypatch.setattr(base, "Job", short_job)
    stand_ins.write_all()


def commands(script):
    """A command goes on over lines that end in a backslash, or lie within quotes."""
    return re.findall(r"""(?:"[^"]*"|'[^']*'|#.*|\\\n|.)+""", script)


def run(command):
    """Handful runs in this process where it can, which saves seconds of imports each time."""
    words = shlex.split(command.replace("\\\n", ""), comments=True)
    if words[:1] != ["handful"] or {"|", "<", "&&"} & set(words):
        subprocess.run(["sh", "-ec", command], check=True)
        return
    with ExitStack() as stack:
        if words[-2] == ">":
            *words, _, path = words
            file = stack.enter_context(open(path, "w", encoding="utf-8"))
            stack.enter_context(redirect_stdout(file))
        with pytest.raises(SystemExit, match=r"^0$"):
            main(words[1:])


@each_page
@pytest.mark.usefixtures("reader")
def test_the_examples_run(page):
    names = {}
    for token in tokens(page):
        if token.info == "python":
            # The blank lines give a traceback the page's line numbers.
            exec(compile("\n" * (token.map[0] + 1) + token.content, page, "exec"), names)
        elif token.info == "sh":
            for command in commands(token.content):
                run(command)


@each_page
def test_no_example_escapes_by_lacking_a_language(page):
    blocks = (it for it in tokens(page) if it.type in ("fence", "code_block"))
    assert not [it.content for it in blocks if it.info not in ("python", "sh", "json", "text")]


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

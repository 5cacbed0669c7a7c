"""Running a page's `python` and `sh` examples, and finding its samples in what they print."""

import re
import shlex
import subprocess
from contextlib import ExitStack, redirect_stdout
from difflib import SequenceMatcher
from io import StringIO
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from handful.cli.app import main

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]
EXAMPLES = ("python", "sh")


def tokens(page):
    return MarkdownIt("js-default").parse(page.read_text(encoding="utf-8"))


def run_page(page):
    """Yields each `output` fence that has an example above it, with what that example printed."""
    names, printed = {}, None
    for token in tokens(page):
        if token.info in EXAMPLES:
            with redirect_stdout(StringIO()) as printed:
                _run_example(token, page, names)
        elif token.info == "output" and printed is not None:
            yield token, printed.getvalue()


def _run_example(token, page, names):
    if token.info == "python":
        # The blank lines give a traceback the page's line numbers.
        exec(compile("\n" * (token.map[0] + 1) + token.content, page, "exec"), names)
        return
    # A command goes on over lines that end in a backslash, or lie within quotes.
    for command in re.findall(r"""(?:"[^"]*"|'[^']*'|#.*|\\\n|.)+""", token.content):
        _run_command(command)


def _run_command(command):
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


def excerpt(printed, like):
    """The parts of `printed` that the sample `like` shows, in the order of printing.

    A sentence stands for the printed line that is most like it. A formula or a table stands for
    a whole paragraph or, if it ends in "...", for as many lines as it has.
    """
    rest, paragraphs = [*printed.splitlines(), ""], []
    for paragraph in like.strip().split("\n\n"):
        lines, found = paragraph.splitlines(), []
        if is_sentence(lines[0]):
            for line in lines:
                match, *rest = rest[_closest(line, rest) :]
                found.append(match)
        else:
            rest = rest[_closest(lines[0], rest) :]
            found, rest = rest[: rest.index("")], rest[rest.index("") :]
            if lines[-1] == "...":
                found = [*found[: len(lines) - 1], "..."]
        paragraphs.append("\n".join(found))
    return "\n\n".join(paragraphs) + "\n"


def is_sentence(line):
    return line.endswith((".", ":")) or line.startswith("$")


def _closest(wanted, lines):
    def shape(line):
        return re.sub(r"\d+", "0", line.partition(" = ")[0]).split()

    likeness = [SequenceMatcher(None, shape(wanted), shape(line)).ratio() for line in lines]
    return likeness.index(max(likeness))

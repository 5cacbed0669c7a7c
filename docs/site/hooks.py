"""The pages of the site that are made from other files: the README, the options and the API."""

import html
import re
from pathlib import Path

import typer.main
from mkdocs.structure.files import File
from public import NAMES, REPORT, members

from handful.cli.app import app

ROOT = Path(__file__).parents[2]
ROOT_PAGES = {
    "README.md": "index.md",
    "CHANGELOG.md": "changelog.md",
    "CONTRIBUTING.md": "contributing.md",
    "LICENSE": "licence.md",
}
API_PAGES = {path.removeprefix("handful."): path for path in [*NAMES, "handful.report"]}


def on_config(config):
    reference = next(it["Reference"] for it in config.nav if "Reference" in it)
    api = next(it for it in reference if "Python API" in it)
    api["Python API"] = [{name: _api_file(name)} for name in API_PAGES]


def on_files(files, config):
    pages = {page: (ROOT / name).read_text(encoding="utf-8") for name, page in ROOT_PAGES.items()}
    pages["licence.md"] = "# " + pages["licence.md"]
    pages["options.md"] = _options_page()
    for name, path in API_PAGES.items():
        pages[_api_file(name)] = _api_page(path)
    for page, text in pages.items():
        files.append(File.generated(config, page, content=text))
    files.append(File.generated(config, "CITATION.cff", abs_src_path=str(ROOT / "CITATION.cff")))


def on_page_markdown(markdown, page, **_):
    """Links are written for the repository, where some pages lie above docs/."""
    markdown = re.sub(r"(?<=\]\()(?:docs/|\.\./)?([^)#]*)", _site_file, markdown)
    if page.file.src_uri == "python.md":
        markdown = re.sub(r"`(\w+)`", _api_link, markdown)
    return markdown


def _site_file(link):
    return ROOT_PAGES.get(link[1], link[1])


def _api_link(code):
    return f"[{code[0]}]({_api_file(code[1])})" if code[1] in API_PAGES else code[0]


def _api_file(name):
    return f"api/{name}.md"


def _api_page(path):
    if path in NAMES:
        # Users do not make models or studies themselves, so those show no constructor.
        is_made = "Parameters\n" in NAMES[path].__doc__
        options = {"members": list(members(NAMES[path])), "merge_init_into_class": is_made}
    else:
        options = {"members": [it.rpartition(".")[2] for it in REPORT]}
    return f"::: {path}\n    options: {options}\n"


def _options_page():
    lines = [
        "# Every option\n",
        "This is what `handful COMMAND --help` prints.",
        "[The command line](command-line.md) explains how the commands are used.",
    ]
    for name, command in typer.main.get_command(app).commands.items():
        context = typer.Context(command)
        usage = " ".join(["handful", name, *command.collect_usage_pieces(context)])
        lines += [f"\n## {name}\n", f"```text\n{usage}\n```\n", command.help]
        panels = {}
        for parameter in command.params:
            if record := parameter.get_help_record(context):
                panel = parameter.rich_help_panel or "Basics"
                panels.setdefault(panel, []).append(_option_row(*record))
        for panel, rows in panels.items():
            lines += [f"\n| {panel} | |", "|---|---|", *rows]
    return "\n".join(lines)


def _option_row(typed, meaning):
    """Without Typer's hints for programmers: <str> and [x>=1]."""
    typed, meaning = typed.removesuffix(" <str>"), re.sub(r"\[[^]]*x[<>]=.*]", "", meaning)
    return f"| `{typed}` | {html.escape(meaning)} |"

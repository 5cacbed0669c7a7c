"""Writing to the terminal. Users' text never passes through Rich, so it is never markup."""

import re
import sys

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def say(text: object = "") -> None:
    """Part of the result."""
    print(harmless(str(text)), flush=True)


def tell(text: object) -> None:
    """A remark or an error, kept out of a redirected result."""
    print(harmless(str(text)), file=sys.stderr, flush=True)


def harmless(text: str) -> str:
    """With terminal controls written as escapes. Tabs and line breaks stay."""
    return _CONTROLS.sub(lambda match: f"\\u{{{ord(match[0]):x}}}", text)

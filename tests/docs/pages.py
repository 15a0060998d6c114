"""The manual's pages, and the examples in them."""

import re
from pathlib import Path

REPOSITORY = Path(__file__).parents[2]
README = REPOSITORY / "README.md"
PAGES = [README, *sorted(REPOSITORY.glob("models/*.md")), *sorted(REPOSITORY.glob("docs/*.md"))]

_FENCED = re.compile(r"^```(\w*).*?\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def name_of(page):
    return str(page.relative_to(REPOSITORY))


def blocks(text, *languages):
    return [body for language, body in _FENCED.findall(text) if language in languages]


def prose(text):
    return _FENCED.sub("", text)


def section(page, heading):
    return page.read_text().split(f"\n## {heading}\n")[1].split("\n## ")[0]

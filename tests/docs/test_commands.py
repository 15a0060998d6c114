"""Every command, option and make target that the manual names exists."""

import re

import click
import pytest

from depthgate.cli.main import COMMANDS, main
from tests.docs.pages import PAGES, REPOSITORY, blocks, name_of, prose

OPTION = r"(?<![\w-])--[a-z][a-z-]*"
SOAK_OPTIONS = re.findall(OPTION, (REPOSITORY / "tests/soak/__main__.py").read_text())
OTHER_PROGRAMS = {"--compile-bytecode", *SOAK_OPTIONS}


def tree(command=main, words=()):
    yield words, command
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield from tree(command.get_command(context, name), (*words, name))


@pytest.fixture(scope="module")
def options():
    """By the words that name each command."""
    found = {
        words: {
            "--help",
            *(name for option in command.params for name in option.opts + option.secondary_opts),
        }
        for words, command in tree()
    }
    found["door",] |= found["door", "run"]
    return found


def spans(text):
    return re.findall(r"`([^`]+)`", prose(text).replace("\n", " "))


def shell_lines(text):
    prompted = [line for block in blocks(text, "console") for line in re.findall(r"(?m)^\$ (.*)", block)]
    return [*prompted, *"".join(blocks(text, "sh")).splitlines()]


def invocations(text):
    """What follows the word depthgate. Tables leave that word out."""
    bare = [span for span in spans(text) if " " in span and span.split()[0] in COMMANDS]
    whole = [
        re.split(r" [|>#&]", rest)[0]
        for line in [*spans(text), *shell_lines(text)]
        for rest in re.findall(r"(?:^|sudo |bin/|&& |\d )depthgate (.+)", line)
    ]
    return [*bare, *whole]


def mistakes(line, options):
    named = ()
    for word in line.split():
        is_group = any(words[:-1] == named for words in options if words)
        if not is_group or not re.fullmatch(r"[a-z][a-z-]*", word):
            break
        if (named := (*named, word)) not in options:
            return [word]
    return [option for option in re.findall(OPTION, line) if option not in options[named]]


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_each_command_line_names_a_command_and_its_own_options(page, options):
    assert {line: wrong for line in invocations(page.read_text()) if (wrong := mistakes(line, options))} == {}


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_each_option_named_alone_belongs_to_some_command(page, options):
    alone = [span for span in spans(page.read_text()) if span.startswith("--")]

    assert set(re.findall(OPTION, " ".join(alone))) <= OTHER_PROGRAMS.union(*options.values())


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_each_make_target_exists(page):
    rules = "".join((REPOSITORY / name).read_text() for name in ("Makefile", "systemd/install.mk"))
    text = page.read_text()
    lines = "\n".join([*spans(text), *shell_lines(text)])

    named = re.findall(r"(?m)(?:^|sudo |&& )make ([a-z][a-z-]*)", lines)

    assert set(named) <= set(" ".join(re.findall(r"(?m)^([a-z][a-z -]*):", rules)).split())


def test_every_command_is_in_the_manual(options):
    manual = "".join(page.read_text() for page in PAGES)
    named = " ".join([*spans(manual), *shell_lines(manual)])

    assert [words for words in options if words and not re.search(rf"\b{words[-1]}\b", named)] == []


def test_a_wrong_example_would_be_noticed(options):
    page = (
        "`people erase ID`\n```sh\nsudo depthgate verify ada x --pin | jq --raw\ndepthgate door --line 1\n```"
    )

    assert [mistakes(line, options) for line in invocations(page)] == [["erase"], ["--pin"], []]

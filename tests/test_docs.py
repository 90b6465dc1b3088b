"""The pages' links lead somewhere, their commands exist, and their examples print what they show.

A `console` block is run in a folder that has the demo's store, and the files that the page says to "save as `NAME`".
`...` stands for any text. A block that needs more says so in a comment above it: <!-- needs a GitLab -->.
"""

import doctest
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from typer.main import get_command

from failsig.cli import application
from histories import ROOT, failsig

PAGES = sorted(
    [ROOT / "README.md", ROOT / "datasets" / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("models/*.md")]
)


def prose(page):
    return re.sub(r"(?ms)^ *(`{3,}).*?^ *\1", "", page.read_text(encoding="utf-8"))


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_each_link_has_its_target(page):
    broken = []
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", re.sub(r"`[^`\n]*`", "", prose(page))):
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{path}#{anchor}")
    assert broken == []


def code(page):
    """The lines of its scripts and recipes, the commands of its examples, and its code spans."""
    for _, language, text in blocks(page):
        if language in ("sh", "yaml", "groovy", "console"):
            yield from (line for line in text.splitlines() if language != "console" or line.startswith("$ "))
    yield from re.findall(r"`([^`\n]+)`", prose(page))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_each_option_is_one_that_its_command_takes(page):
    """This reaches the commands that cannot be run here, too."""
    root, unknown = get_command(application()), []
    for call in re.findall(r"(?<![\w.-])failsig +(.*?)(?= -- |[|&;#]|$)", "\n".join(code(page)), re.MULTILINE):
        command, words = root, re.sub('".*?"', "", call).split()
        while words and words[0] in getattr(command, "commands", ()):
            command = command.commands[words.pop(0)]
        taken = {"--help", *(name for own in command.params for name in (*own.opts, *own.secondary_opts))}
        options = re.findall(r"(?<!\S)--[\w-]+", " ".join(words))
        unknown += [f"{option} in {call}" for option in options if option not in taken]
    assert unknown == []


def blocks(page):
    """Each with the paragraph above it, its language and its text."""
    return re.findall(r"(?m)((?:^(?!```).+\n)*)\n?^```(\w*)\n((?s:.*?))^```$", page.read_text(encoding="utf-8"))


def is_example(above, language):
    return language == "console" and "<!-- needs " not in above


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    store = tmp_path_factory.mktemp("demo") / "store"
    assert failsig("demo", "--store", store).status == 0
    return store


WITH_EXAMPLES = [page for page in PAGES if any(is_example(*block[:2]) for block in blocks(page))]


@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=lambda page: str(page.relative_to(ROOT)))
def test_each_example_prints_what_its_page_shows(page, demo):
    shutil.copytree(demo, ".failsig-demo")
    Path("datasets").symlink_to(ROOT / "datasets")
    variables = os.environ | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "COLUMNS": "200",
        # An example that needs a server and does not say so must not reach one.
        **dict.fromkeys(("https_proxy", "HTTPS_PROXY", "http_proxy", "HTTP_PROXY"), "http://127.0.0.1:9"),
    }
    for above, language, text in blocks(page):
        if is_example(above, language):
            script = "\n".join(line[2:] for line in text.splitlines() if line.startswith("$ "))
            shown = "".join(line for line in text.splitlines(keepends=True) if not line.startswith("$ "))
            printed = subprocess.run(
                ["bash", "-c", f"exec 2>&1\n{script}"], env=variables, capture_output=True, text=True, timeout=120
            ).stdout
            # The demo's history is older than any clock.
            printed = re.sub(r"(?m)^warning: The model is stale.*\n", "", printed)
            flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
            assert doctest.OutputChecker().check_output(shown, printed, flags), f"{script}\nprinted:\n{printed}"
        elif saved := re.search(r"[Ss]ave\s[^`]*\bas\s`([^`]+)`", above):
            Path(saved[1]).parent.mkdir(parents=True, exist_ok=True)
            Path(saved[1]).write_text(text)

"""Writes docs/cli.md from the commands' own help.

python training/make_cli_reference.py [FILE]
"""

import inspect
import sys
from collections import Counter
from collections.abc import Iterator
from enum import Enum
from pathlib import Path
from typing import Any, NamedTuple, get_args, get_type_hints

from typer.main import get_command

from failsig.cli import application

PAGE = Path(__file__).resolve().parents[1] / "docs" / "cli.md"
VALUE_NAMES = {int: "NUMBER", float: "NUMBER", Path: "PATH"}
FEWEST_TO_SHARE = 3


class Row(NamedTuple):
    panel: str
    """The heading that `--help` puts it under, if any."""
    name: str
    text: str


def commands(group: Any, path: str = "failsig") -> Iterator[tuple[str, Any]]:
    """Each command with its full name, in the order of `--help`."""
    for name, command in group.commands.items():
        is_group = hasattr(command, "commands")
        if not command.hidden and (not is_group or command.invoke_without_command):
            yield f"{path} {name}", command
        if is_group:
            yield from commands(command, f"{path} {name}")


def paragraphs(command: Any) -> list[str]:
    return [" ".join(paragraph.split()) for paragraph in inspect.cleandoc(command.help).split("\n\n")]


def argument_name(argument: Any) -> str:
    return str(argument.metavar or argument.name.upper())


def value_name(hint: Any) -> str:
    """From the annotation: Typer's own names for types differ between its releases."""
    if inner := get_args(hint):
        return value_name(inner[0])
    return "|".join(member.value for member in hint) if issubclass(hint, Enum) else VALUE_NAMES.get(hint, "TEXT")


def row(parameter: Any, hint: Any) -> Row:
    if parameter.param_type_name == "argument":
        name, value, said = argument_name(parameter), "", parameter.help or ""
    else:
        value = "" if parameter.is_flag else f" {parameter.metavar or value_name(hint)}"
        name, said = ", ".join([*parameter.opts, *parameter.secondary_opts]), parameter.help or ""
        if parameter.required:
            said += " Required."
        elif parameter.default not in (None, "", ()) and not parameter.is_flag:
            said += f" Default: `{parameter.default}`."
    cells = (cell.strip().replace("|", r"\|") for cell in (f"`{name}{value}`", said))
    return Row(parameter.rich_help_panel or "", name, f"| {' | '.join(cells)} |")


def rows(command: Any) -> list[Row]:
    hints = get_type_hints(command.callback)
    return [row(parameter, hints[parameter.name]) for parameter in command.params if not parameter.hidden]


def shared_options(found: dict[str, Any]) -> list[Row]:
    """Those that mean the same in several commands. Of a name with several meanings, only the commonest is shared."""
    counts = Counter(own for command in found.values() for own in rows(command) if own.name.startswith("-"))
    shared: dict[tuple[str, str], Row] = {}
    for own, count in counts.most_common():
        if own.panel or count >= FEWEST_TO_SHARE:
            shared.setdefault((own.panel, own.name), own)
    return sorted(shared.values())


def by_panel(listed: list[Row]) -> dict[str, list[Row]]:
    panels: dict[str, list[Row]] = {}
    for own in sorted(listed, key=lambda own: own.panel):
        panels.setdefault(own.panel, []).append(own)
    return panels


def tables(listed: list[Row], title: str) -> Iterator[str]:
    for panel, own in by_panel(listed).items():
        yield from [f"| {panel or title} | Meaning |", "|---|---|", *(one.text for one in own), ""]


def section(name: str, command: Any, shared: list[Row]) -> list[str]:
    listed = rows(command)
    arguments = [own.name for own in listed if not own.name.startswith("-")]
    lines = [f"## {name}", ""]
    if arguments:
        lines += [f"`{' '.join([name, *arguments])}`", ""]
    for paragraph in paragraphs(command):
        example = paragraph.removeprefix("Example: ")
        if example == paragraph:
            lines += [paragraph, ""]
        elif example != name:
            lines += ["```sh", example, "```", ""]
    lines += tables([own for own in listed if own not in shared], "Parameter")
    for panel, own in by_panel([own for own in listed if own in shared]).items():
        lines += [f"[{panel or 'Shared options'}](#shared-options): {', '.join(f'`{one.name}`' for one in own)}", ""]
    return lines


def contents(root: Any, found: dict[str, Any]) -> list[str]:
    groups: dict[str, list[str]] = {}
    for name in found:
        short = name.removeprefix("failsig ")
        panel = root.commands[short.split()[0]].rich_help_panel
        groups.setdefault(panel, []).append(f"[`{short}`](#{name.replace(' ', '-')})")
    return [f"- {panel}: {', '.join(links)}" for panel, links in groups.items()]


def page() -> str:
    root = get_command(application())
    found = dict(commands(root))
    shared = shared_options(found)
    lines = [
        "# Commands",
        "",
        "<!-- Written by training/make_cli_reference.py. Edit the commands' help instead. -->",
        "",
    ]
    lines += ["`failsig COMMAND --help` prints the same, and `failsig --version` the version.", str(root.epilog), ""]
    lines += [*contents(root, found), ""]
    lines += ["## Shared options", "", "Each command below names those that it takes.", "", *tables(shared, "Option")]
    lines += [line for name, command in found.items() for line in section(name, command, shared)]
    return "\n".join(lines)


if __name__ == "__main__":
    (Path(sys.argv[1]) if sys.argv[1:] else PAGE).write_text(page(), encoding="utf-8", newline="\n")

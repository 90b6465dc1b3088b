"""Writes docs/cli.md from the commands' own help.

python training/make_cli_reference.py [FILE]
"""

import inspect
import sys
from collections.abc import Iterator
from enum import Enum
from pathlib import Path
from typing import Any, get_args, get_type_hints

from typer.main import get_command

from failsig.cli import application

PAGE = Path(__file__).resolve().parents[1] / "docs" / "cli.md"
VALUE_NAMES = {int: "NUMBER", float: "NUMBER", Path: "PATH"}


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


def row(parameter: Any, hint: Any) -> str:
    if parameter.param_type_name == "argument":
        name, said = argument_name(parameter), parameter.help or ""
    else:
        value = "" if parameter.is_flag else f" {parameter.metavar or value_name(hint)}"
        name, said = ", ".join([*parameter.opts, *parameter.secondary_opts]) + value, parameter.help or ""
        if parameter.required:
            said += " Required."
        elif parameter.default not in (None, "", ()) and not parameter.is_flag:
            said += f" Default: `{parameter.default}`."
    return "| " + " | ".join(cell.strip().replace("|", r"\|") for cell in (f"`{name}`", said)) + " |"


def section(name: str, command: Any) -> list[str]:
    shown = [parameter for parameter in command.params if not parameter.hidden]
    arguments = [argument_name(parameter) for parameter in shown if parameter.param_type_name == "argument"]
    lines = [f"## {name}", "", f"`{' '.join([name, *arguments])} [OPTIONS]`", ""]
    for paragraph in paragraphs(command):
        example = paragraph.removeprefix("Example: ")
        lines += [paragraph, ""] if example == paragraph else ["```sh", example, "```", ""]
    panels: dict[str, list[str]] = {}
    hints = get_type_hints(command.callback)
    for parameter in shown:
        panels.setdefault(parameter.rich_help_panel or "Argument or option", []).append(
            row(parameter, hints[parameter.name])
        )
    for title, rows in panels.items():
        lines += [f"| {title} | Meaning |", "|---|---|", *rows, ""]
    return lines


def page() -> str:
    root = get_command(application())
    found = dict(commands(root))
    lines = [
        "# Commands",
        "",
        "<!-- Written by training/make_cli_reference.py. Edit the commands' help instead. -->",
        "",
    ]
    lines += ["`failsig COMMAND --help` prints the same, and `failsig --version` the version.", str(root.epilog), ""]
    lines += ["| Command | Does |", "|---|---|"]
    lines += [f"| [`{name}`](#{name.replace(' ', '-')}) | {paragraphs(found[name])[0]} |" for name in found]
    lines += ["", *(line for name, command in found.items() for line in section(name, command))]
    return "\n".join(lines)


if __name__ == "__main__":
    (Path(sys.argv[1]) if sys.argv[1:] else PAGE).write_text(page(), encoding="utf-8", newline="\n")

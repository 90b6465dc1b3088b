import re
import runpy
import shlex

import pytest
from typer.main import get_command

from failsig.cli import application
from histories import ROOT, failsig

GENERATOR = runpy.run_path(str(ROOT / "training" / "make_cli_reference.py"))
COMMANDS = dict(GENERATOR["commands"](get_command(application())))


def test_the_reference_is_current():
    written = (ROOT / "docs" / "cli.md").read_text(encoding="utf-8")
    assert written == GENERATOR["page"](), "run: python training/make_cli_reference.py"


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_s_help_has_an_example_that_parses(name):
    command = COMMANDS[name]
    assert "Example:" in failsig(*name.split()[1:], "--help").out
    examples = [paragraph for paragraph in GENERATOR["paragraphs"](command) if paragraph.startswith("Example:")]
    for example in examples:
        assert name in example
        # Raises on an unknown option or a missing argument.
        command.make_context(name, shlex.split(re.split(r" [|>] ", example.partition(name)[2])[0]))
    assert [parameter.name for parameter in command.params if not parameter.help] == []

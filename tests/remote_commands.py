"""Runs the commands that talk to a provider in this process, where a test can replace their waits."""

import json
import logging
from dataclasses import dataclass
from logging.handlers import BufferingHandler

import typer
from typer.testing import CliRunner

from failsig.cli import pull
from failsig.cli.publish import correct, publish
from failsig.cli.pull import restore
from failsig.errors import FailsigError

_app = typer.Typer()
_app.add_typer(pull.app, name="pull")
for command in (publish, restore, correct):
    _app.command()(command)


@dataclass
class Outcome:
    status: int
    stdout: str
    said: str
    """Progress, warnings and the error, if there was one."""

    @property
    def records(self):
        return [json.loads(line) for line in self.stdout.splitlines()]


def run(*arguments):
    logger, handler = logging.getLogger("failsig"), BufferingHandler(10_000)
    level = logger.level
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        result = CliRunner().invoke(_app, [str(argument) for argument in arguments])
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
    said = [record.getMessage() for record in handler.buffer]
    if isinstance(result.exception, FailsigError):
        return Outcome(result.exception.exit_status, result.stdout, "\n".join([*said, str(result.exception)]))
    if result.exception and not isinstance(result.exception, SystemExit):
        raise result.exception
    return Outcome(result.exit_code, result.stdout, "\n".join(said))

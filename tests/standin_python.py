"""Spares the tests of the Action and of the GitLab template an installation, which takes a minute and a network."""

import sys
from pathlib import Path

_SCRIPT = """#!/bin/sh
{check}
mkdir -p "$3/bin"
ln -sf "{failsig}" "$3/bin/failsig"
ln -sf /bin/echo "$3/bin/pip"
"""


def write_python(folder, check=""):
    """A `python3` for `python3 -m venv FOLDER`. The environment that it makes holds the failsig under test.

    Its pip only prints its arguments.
    """
    folder.mkdir(parents=True)
    python = folder / "python3"
    python.write_text(_SCRIPT.format(check=check, failsig=Path(sys.executable).with_name("failsig")))
    python.chmod(0o755)
    return python

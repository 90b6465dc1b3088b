from pathlib import Path

import pytest

from failsig import InputError
from failsig.cli.options import changed_files_in


@pytest.mark.parametrize(
    "content",
    [
        b'src/a b.py\n"docs/caf\\303\\251.md"\n',
        "src/a b.py\0docs/café.md\0".encode(),
        "src/a b.py\r\ndocs/café.md\r\n".encode("utf-16"),
    ],
)
def test_changed_files_are_read_as_git_and_powershell_write_them(content):
    Path("changed.txt").write_bytes(content)
    assert changed_files_in("changed.txt") == ("src/a b.py", "docs/café.md")


def test_a_missing_list_of_changed_files_is_refused():
    with pytest.raises(InputError, match="list of changed files"):
        changed_files_in("none.txt")

import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def requirements(folder):
    """Without their upper bounds."""
    project = tomllib.loads((folder / "pyproject.toml").read_text())["project"]
    return {requirement.partition(",")[0] for requirement in project["dependencies"]}


def test_the_plain_install_has_all_that_the_light_one_has_from_the_same_versions_on():
    assert requirements(ROOT / "client") < requirements(ROOT)


def test_the_package_needs_no_symbolic_link():
    """Where git makes none, as on Windows, it writes a small text file, which a wheel would hold without complaint."""
    assert [path for path in (ROOT / "cluster").rglob("*") if path.is_symlink()] == []

"""Each runner for real, on the projects of `projects.py`."""

import shutil
from collections import Counter
from pathlib import Path

import pytest

from failsig import Triage
from trials.projects import DEBIAN_JARS, PROJECTS

NEEDED = {
    "maven": ["mvn", DEBIAN_JARS / "org/apache/maven/plugins/maven-surefire-plugin", DEBIAN_JARS / "junit"],
    "gradle": ["gradle", DEBIAN_JARS / "junit"],
    "nextest": ["cargo", "cargo-nextest"],
}
# Each start of these takes several seconds.
SLOW = ("maven", "gradle")


def project_for(name, *, broken=False):
    project = PROJECTS[name]
    for need in NEEDED.get(name, project.command[:1]):
        if not (need.exists() if isinstance(need, Path) else shutil.which(need)):
            pytest.skip(f"{need} is not installed")
    project.write(Path.cwd())
    if broken:
        Path("broken").touch()
    return project


def ran():
    return Counter(Path("ran.txt").read_text().split())


@pytest.mark.parametrize("name", PROJECTS)
def test_only_the_flake_runs_again(name):
    result = Triage().run(project_for(name).command)
    assert result.status == 0
    assert ran() == {"flaky": 2, "steady": 1, "last": 1}
    assert len(result.flakes) == 1
    assert not Path("injected").exists()


@pytest.mark.parametrize("name", [name for name in PROJECTS if name not in SLOW])
def test_a_real_failure_beside_the_flake_keeps_the_status(name):
    result = Triage().run(project_for(name, broken=True).command)
    assert result.status == {"cargo": 101, "nextest": 100, "ctest": 8}.get(name, 1)
    assert ran() == {"flaky": 2, "steady": 1, "last": 3}
    assert len(result.flakes) == 1


@pytest.mark.parametrize("name", PROJECTS)
def test_a_failure_that_an_early_stop_hid_is_found(name):
    result = Triage().run(project_for(name, broken=True).stopping, reruns=1)
    assert result.status != 0
    assert ran()["last"] >= 2
    assert len(result.flakes) == 1


@pytest.mark.parametrize("name", [name for name in PROJECTS if name not in SLOW])
def test_it_passes_once_what_an_early_stop_skipped_has_passed(name):
    assert Triage().run(project_for(name).stopping).status == 0
    assert ran()["last"] >= 1


def test_a_script_of_package_json_is_narrowed_too():
    project_for("jest")
    Path("package.json").write_text('{"scripts": {"test": "jest --runInBand --no-cache"}}')
    assert Triage().run(["npm", "test"]).status == 0
    assert ran() == {"flaky": 2, "steady": 1, "last": 1}


def test_rspec_s_stop_is_seen_in_its_configuration():
    project = project_for("rspec", broken=True)
    Path(".rspec").write_text("--fail-fast\n")
    assert Triage().run(project.command).status == 1
    assert ran()["last"] == 3

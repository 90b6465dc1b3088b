import re
from pathlib import Path

RECIPE = (Path(__file__).resolve().parents[2] / "docs/jenkins.md").read_text()


def test_builds_copy_the_model_of_a_night_whose_pull_failed():
    """By default catchError fails the build, and copyArtifacts takes only a stable one."""
    assert re.findall(r"catchError(?:\(buildResult: '(\w+)')?", RECIPE) == ["UNSTABLE"]
    assert re.findall(r"copyArtifacts .*?(?:selector: (.*))?$", RECIPE, re.MULTILINE) == ["lastSuccessful()"]

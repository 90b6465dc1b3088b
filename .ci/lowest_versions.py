"""Prints pip constraints that pin each dependency of the product to the lowest version that it declares."""

import re
import tomllib
from pathlib import Path

project = tomllib.loads(Path("pyproject.toml").read_text(encoding="utf-8"))["project"]
for requirement in project["dependencies"] + project["optional-dependencies"]["serve"]:
    name, version = re.findall(r"([\w-]+)(?:\[\w+\])?>=([\d.]+)", requirement)[0]
    print(f"{name}=={version}")

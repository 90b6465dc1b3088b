"""Makes a corpus of real output whose labels are known: plants a fault in a tiny project, and runs the real tool on it.

python training/line_corpus.py OUTPUT [TOOL...]

The projects are in corpus/. A tool that is not on PATH is left out, with a note. Node's libraries are taken from
NODE_PATH. OUTPUT gets the logs, and for each tool a file of JSON lines that says what was planted in them.
"""

import argparse
import json
import os
import re
import shlex
import subprocess
import tempfile
import tomllib
from collections.abc import Iterator
from itertools import cycle
from pathlib import Path
from typing import Any

RECIPES = Path(__file__).with_name("corpus")
PLANTED = {"runners": {"says": "7331", "test": "weighs"}, "builders": {"says": "zorblat", "test": ""}}
# Each runs the script `inner.sh`, among noise of its own.
WRAPPERS = {
    "make": ("make -f outer.mk", {"outer.mk": "check:\n\t-rm stale.lock\n\tsh inner.sh\n"}),
    "npm": ("npm run --prefix outer check", {"outer/package.json": '{"scripts": {"check": "cd .. && sh inner.sh"}}'}),
    "script": (
        "bash -ex outer.sh",
        {"outer.sh": "trap 'kill 4194303 || true; echo Done' EXIT\nls cache || echo 'No cache found'\nsh inner.sh\n"},
    ),
    "python": (
        "python outer.py",
        {"outer.py": "import subprocess\nsubprocess.run(['sh', 'inner.sh'], check=True)\n"},
    ),
    "prefix": ("bash -o pipefail -c 'sh inner.sh 2>&1 | sed \"s/^/app-1  | /\"'", {}),
}
Recipe = dict[str, Any]


def recipes() -> Iterator[tuple[str, Recipe]]:
    for kind, planted in PLANTED.items():
        tools = tomllib.loads((RECIPES / f"{kind}.toml").read_text(encoding="utf-8"))
        for name, own in tools.items():
            like = tools.get(own.get("like"), {})
            yield name, planted | like | own | {"files": like.get("files", {}) | own.get("files", {})}


def run(recipe: Recipe, code: str, wrapper: str = "") -> tuple[int, str]:
    """The exit status, and the output. Under a wrapper it is framed as GitHub frames a step."""
    command, extra = WRAPPERS.get(wrapper, ("sh inner.sh", {}))
    with tempfile.TemporaryDirectory() as folder:
        for name, text in (recipe["files"] | extra | {"inner.sh": recipe["command"]}).items():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_text(text.replace("§", code), encoding="utf-8")
        if libraries := os.environ.get("NODE_PATH"):
            Path(folder, "node_modules").symlink_to(libraries)
        subprocess.run(shlex.split(recipe.get("before", "true")), cwd=folder, capture_output=True, check=True)
        streams: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        done = subprocess.run(shlex.split(command), cwd=folder, env=os.environ | {"CI": "true"}, check=False, **streams)
    output = done.stdout.decode(errors="replace").replace(folder, "/home/runner/work/shop/shop")
    if wrapper:
        start = f"##[group]Run {command}\n{command}\nshell: /usr/bin/bash -e {{0}}\n##[endgroup]\n"
        output = f"{start}{output}\n##[error]Process completed with exit code {done.returncode}.\nPost job cleanup.\n"
    return done.returncode, output


def plant(name: str, recipe: Recipe, wrappers: Iterator[str], output: Path) -> Iterator[dict[str, str]]:
    status, log = run(recipe, recipe["passes"])
    if status:
        raise RuntimeError(f"it fails without a fault: {log[-300:]}")
    (output / f"{name}-passes.log").write_text(log, encoding="utf-8")
    for number, fault in enumerate(recipe["faults"]):
        for wrapper in ("", next(wrappers), next(wrappers)):
            status, log = run(recipe, fault, wrapper)
            if not status or not re.search(recipe["says"], log, re.IGNORECASE):
                raise RuntimeError(f"it does not report the fault {fault}: {log[-300:]}")
            file = f"{name}-{number}-{wrapper or 'plain'}.log"
            (output / file).write_text(log, encoding="utf-8")
            source = (
                line.replace("§", fault).strip()
                for text in recipe["files"].values()
                for line in text.split("\n")
                if "§" in line
            )
            yield {
                "file": file,
                "tool": name,
                "says": recipe["says"],
                "test": recipe["test"],
                "source": next(source, ""),
            }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("output", type=Path)
    parser.add_argument("tools", nargs="*")
    options = parser.parse_args()
    options.output.mkdir(parents=True, exist_ok=True)
    for number, (name, recipe) in enumerate(recipes()):
        if name in options.tools or not options.tools:
            wrappers = [*WRAPPERS][number % len(WRAPPERS) :] + [*WRAPPERS][: number % len(WRAPPERS)]
            try:
                rows = [json.dumps(row) + "\n" for row in plant(name, recipe, cycle(wrappers), options.output)]
            except (RuntimeError, OSError, subprocess.CalledProcessError) as error:
                print(f"{name} is left out: {error}", flush=True)
            else:
                (options.output / f"{name}.jsonl").write_text("".join(rows), encoding="utf-8")


if __name__ == "__main__":
    main()

"""Runs the example workflows and the Action under act. GitHub's own actions are replaced by small local ones."""

import itertools
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import yaml

from standin_github import TOKEN
from standin_python import write_python

ROOT = Path(__file__).resolve().parents[1]
EXAMPLES = ROOT / "examples/workflows"

# As on a self-hosted runner, where Python lies in another folder than the one it was built for.
_NEEDS_ITS_LIBRARY = 'case "$LD_LIBRARY_PATH" in *python/../lib*) ;; *) echo "cannot open libpython"; exit 127; esac'
_STUBS = {
    "actions/checkout@v6": ({"ref": "main"}, '[ "$REF" = main ] && cp -R "$STAND_IN/trunk/." .'),
    "actions/setup-python@v6": (
        {"update-environment": "true"},
        'echo "python-path=$STAND_IN/python/python3" >> "$GITHUB_OUTPUT"\n'
        'if [ "$UPDATE_ENVIRONMENT" = true ]; then echo "pythonLocation=changed" >> "$GITHUB_ENV"; fi',
    ),
    "actions/upload-artifact@v7": (
        {"name": "", "path": ""},
        'to="$STAND_IN/uploads/$NAME"; mkdir -p "$to"\n'
        'if [ -d "$PATH_" ]; then cp -R "$PATH_/." "$to"; else cp "$PATH_" "$to"; fi',
    ),
}


class Act:
    def __init__(self, github, folder):
        self._github, self._folder = github, folder
        self._run_ids = itertools.count(1)
        self.trunk = folder / "trunk"
        self.trunk.mkdir()
        write_python(folder / "python", _NEEDS_ITS_LIBRARY)
        self._actions = {"your-org/failsig@main": folder / "failsig"}
        (folder / "failsig").mkdir()
        shutil.copy(ROOT / "action.yml", folder / "failsig")
        for name, (inputs, script) in _STUBS.items():
            self._actions[name] = _write_action(folder / name, inputs, script)

    def run(self, example, event_name, event=None, branch="main", of=None, **action_inputs):
        """`action_inputs` go under `with`. What is uploaded reaches the stand-in, as artifacts of the run `of`."""
        run_id, folder, github = next(self._run_ids), self._folder, self._github
        file = self.trunk / example if (self.trunk / example).exists() else EXAMPLES / example
        workflow = yaml.safe_load(file.read_text().replace("\non:", '\n"on":'))
        for job in workflow["jobs"].values():
            job["steps"][-1]["with"] |= action_inputs
        work = folder / f"run-{run_id}"
        # For a checkout that names no ref, act copies the working folder itself.
        shutil.copytree(self.trunk, work)
        (work / example).write_text(yaml.dump(workflow))
        (work / "event.json").write_text(json.dumps({"repository": {"default_branch": "main"}} | (event or {})))
        variables = {
            "GITHUB_API_URL": github.url,
            "GITHUB_REPOSITORY": github.repo,
            "GITHUB_REF": f"refs/heads/{branch}",
            "GITHUB_RUN_ID": of["id"] if of else run_id,
            "STAND_IN": folder,
        }
        command = [
            *("act", event_name, "--workflows", example, "--eventpath", "event.json", "--actor", "ann"),
            *("--platform", "ubuntu-latest=-self-hosted", "--container-daemon-socket", "-", "--action-offline-mode"),
            *("--artifact-server-addr", "127.0.0.1", "--cache-server-addr", "127.0.0.1", "--no-cache-server"),
            *("--action-cache-path", str(work / "cache"), "--secret", f"GITHUB_TOKEN={TOKEN}"),
            *(f"--local-repository={name}={path}" for name, path in self._actions.items()),
            *(f"--env={name}={value}" for name, value in variables.items()),
        ]
        own = {"ACT_DISABLE_VERSION_CHECK": "1", "XDG_CONFIG_HOME": str(work), "GITHUB_TOKEN": ""}
        result = subprocess.run(
            command, cwd=work, env=os.environ | own, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )
        result.stdout = re.sub(r".*(not located inside a git|unable to get git).*\n", "", result.stdout)
        for upload in sorted((folder / "uploads").glob("*")):
            files = {file.name: file.read_bytes() for file in upload.iterdir()}
            github.add_artifact(
                upload.name, files, of, head_branch=branch, event=event_name, workflow=Path(example).stem
            )
            shutil.rmtree(upload)
        return result


def _write_action(folder, inputs, script):
    folder.mkdir(parents=True)
    variables = {name: "PATH_" if name == "path" else name.upper().replace("-", "_") for name in inputs}
    step = {
        "id": "only",
        "shell": "bash",
        "env": {variable: f"${{{{ inputs.{name} }}}}" for name, variable in variables.items()},
        "run": script,
    }
    action = {
        "inputs": {name: {"default": default} for name, default in inputs.items()},
        "outputs": {"python-path": {"value": "${{ steps.only.outputs.python-path }}"}},
        "runs": {"using": "composite", "steps": [step]},
    }
    (folder / "action.yml").write_text(yaml.dump(action))
    return folder

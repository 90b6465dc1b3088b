"""What only a GitHub workflow's file says of a job: the name that it is shown under, and whether it may fail."""

from __future__ import annotations

import re
from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import Any

from failsig.inputs.values import nested

# Example: ${{ matrix.python-version }}
_EXPRESSION = re.compile(r"\$\{\{\s*(.*?)\s*\}\}")
_MATRIX_VALUE = re.compile(r"matrix(?:\.[\w-]+)+")


def display_name(workflow: str, key: str, matrix: object) -> str:
    """The name that the API gives the job `key`. It is the key itself where the name cannot be worked out."""
    name = str(nested(_jobs(workflow), key, "name") or key)
    expressions = _EXPRESSION.findall(name)
    if not expressions:
        return f"{name} ({', '.join(values)})" if isinstance(matrix, Mapping) and (values := _values(matrix)) else name
    if not matrix or not all(map(_MATRIX_VALUE.fullmatch, expressions)):
        return key
    return _EXPRESSION.sub(lambda match: "".join(_values(nested(matrix, *match[1].split(".")[1:]))), name).strip()


def may_fail(workflow: str, name: str) -> bool:
    """Whether each job that could be shown under this name has a plain `continue-on-error: true`."""
    jobs = [job for key, job in _jobs(workflow).items() if _could_be_shown_as(str(nested(job, "name") or key), name)]
    return bool(jobs) and all(nested(job, "continue-on-error") == "true" for job in jobs)


def _could_be_shown_as(template: str, name: str) -> bool:
    pattern = "*".join(re.sub(r"[*?[]", r"[\g<0>]", part) for part in _EXPRESSION.split(template)[::2])
    # A matrix adds its values, and a called workflow its own jobs' names.
    return any(fnmatchcase(name, pattern + added) for added in ("", " (*)", " / *", " (*) / *"))


def _jobs(workflow: str) -> Mapping[str, Any]:
    import yaml

    try:
        # BaseLoader builds nothing but text, lists and mappings.
        jobs = nested(yaml.load(workflow, yaml.BaseLoader), "jobs")
    except (yaml.YAMLError, RecursionError):
        return {}
    return jobs if isinstance(jobs, Mapping) else {}


def _values(matrix: object) -> list[str]:
    """As GitHub lists them in a name: an object or a list gives each of its values."""
    if isinstance(matrix, Mapping | list):
        return [
            text for value in (matrix.values() if isinstance(matrix, Mapping) else matrix) for text in _values(value)
        ]
    return [] if matrix in (None, "") else [str(matrix).lower() if isinstance(matrix, bool) else str(matrix)]

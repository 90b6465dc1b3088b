"""The jobs, tests and errors that always block, by the setting `never_excuse`."""

import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

from failsig.inputs.job_names import is_listed
from failsig.records import Failure
from failsig.settings import NeverExcuse


def barring_entry(
    job_name: str, failures: Iterable[Failure], listed: NeverExcuse, left_over: Sequence[str] = ()
) -> str:
    """The first entry that fits the job, a failure or what its account has left over, or an empty string."""
    entries = [entry for entry in listed.jobs if is_listed(job_name, [entry])]
    for failure in failures if listed.tests or listed.patterns else ():
        name, text = failure.test, f"{failure.text}\n{failure.tail}"
        entries += [entry for entry in listed.tests if name and (entry in name or fnmatchcase(name, f"*{entry}*"))]
        entries += [entry for entry in listed.patterns if re.search(entry, text, re.MULTILINE)]
    entries += [entry for entry in listed.patterns for clause in left_over if re.search(entry, clause)]
    return entries[0] if entries else ""

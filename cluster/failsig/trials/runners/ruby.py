"""RSpec."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from failsig.trials.attempts import Attempt
from failsig.trials.runners.base import CannotSelect, Runner, without, without_paths

_LOCATION = r"""^rspec ['"]?(\./.+?(?::\d+|\[[\d:]+\]))['"]? # """
_PATH_OPTIONS = re.compile(r"-[IrOo]|--(?:require|options|out|default-path)")
_FAIL_FAST = re.compile(r"^[^#\n]*(?:--fail-fast|\bfail_fast\s*=(?!\s*false\b))", re.MULTILINE)
_CONFIGURATION = (".rspec*", "spec/*_helper.rb", "spec/support/**/*.rb")
_KEEP_GOING = "--no-fail-fast"


class RSpec(Runner):
    def select(self, failed: Attempt) -> list[str]:
        # By location, since an example without a description has no name until it has run.
        locations = failed.find(_LOCATION)
        if len(locations) < len(failed.failed_tests):
            raise CannotSelect("RSpec did not list its failed examples")
        arguments = without_paths(self._unstopped(), locations, lambda option: bool(_PATH_OPTIONS.fullmatch(option)))
        return [*self.launcher, *arguments, _KEEP_GOING, *locations]

    def unseen_stop(self, whole: Attempt, rerun: Attempt | None) -> str:
        files = (file for pattern in _CONFIGURATION for file in Path().glob(pattern) if file.is_file())
        texts = [*whole.command, os.environ.get("SPEC_OPTS", ""), *(f.read_text(errors="replace") for f in files)]
        stops = _KEEP_GOING not in whole.command and any(map(_FAIL_FAST.search, texts))
        return "RSpec is set to fail fast" if stops else ""

    def finish(self, earlier: Sequence[Attempt]) -> list[str]:
        return [*self.launcher, *self._unstopped(), _KEEP_GOING]

    def _unstopped(self) -> list[str]:
        return without(self.arguments, "--|--fail-fast")

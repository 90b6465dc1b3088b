"""Regular expressions that are compiled when first used. failsig has hundreds, and one command needs few of them."""

import re
from typing import Any, AnyStr, cast


class LazyPattern:
    def __init__(self, pattern: str | bytes, flags: int) -> None:
        self.pattern, self._flags = pattern, flags

    def __getattr__(self, name: str) -> Any:
        """Python asks here only for what the object lacks, so each method is fetched once."""
        setattr(self, name, value := getattr(re.compile(self.pattern, self._flags), name))
        return value


def regex(pattern: AnyStr, flags: int = 0) -> re.Pattern[AnyStr]:
    """Has the methods of a compiled pattern. The functions of `re` do not accept it."""
    return cast("re.Pattern[AnyStr]", LazyPattern(pattern, flags))

"""Collects what went wrong with an input while the rest of it is kept."""

import logging
from dataclasses import dataclass, field

MAX_MESSAGES = 50

logger = logging.getLogger("failsig")


@dataclass
class Problems:
    messages: list[str] = field(default_factory=list)
    count: int = 0
    complete: bool = True

    def note(self, message: str) -> None:
        """Warn of something that hides no failed job."""
        if message in self.messages:
            return
        self.count += 1
        if self.count > MAX_MESSAGES + 1:
            return
        if self.count > MAX_MESSAGES:
            message = f"More than {MAX_MESSAGES} problems; the rest are not listed."
        self.messages.append(message)
        logger.warning("%s", message)

    def lost(self, message: str) -> None:
        """Warn that part of the input could not be read. A gate never passes after this."""
        self.complete = False
        self.note(message)

"""The CI providers. Each is a folder whose `__init__` holds `ABOUT`, and whose module `provider` holds `connect`."""

from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple, cast

from failsig.errors import InputError
from failsig.settings import Settings

if TYPE_CHECKING:
    from failsig.providers.interface import Provider

NAMES = ("github", "gitlab", "jenkins")


class About(NamedTuple):
    """What the command line needs to know of a provider, without the cost of importing its client."""

    argument: str
    meaning: str
    options: tuple[str, ...]
    """Those that only some providers take."""
    max_requests: int
    help: str


def about(name: str) -> About:
    if name not in NAMES:
        raise InputError(f"the provider must be one of {', '.join(NAMES)}, not {name!r}")
    return cast(About, import_module(f"failsig.providers.{name}").ABOUT)


def connect(
    name: str, project: str, settings: Settings, api_url: str | None = None, max_requests: int | None = None
) -> "Provider":
    """Use it in a `with`. The token comes from the environment."""
    usual = about(name).max_requests
    module = import_module(f"failsig.providers.{name}.provider")
    return cast("Provider", module.connect(project, settings, api_url, max_requests or usual))

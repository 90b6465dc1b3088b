"""Everything that talks to a CI service: pulling history, downloading logs and publishing verdicts."""

from failsig.errors import InputError
from failsig.providers.github import GitHubProvider
from failsig.providers.gitlab import GitLabProvider
from failsig.providers.interface import Provider
from failsig.providers.jenkins import JenkinsProvider
from failsig.settings import Settings

_PROVIDERS = {"github": GitHubProvider, "gitlab": GitLabProvider, "jenkins": JenkinsProvider}


def connect(
    name: str, project: str, settings: Settings, api_url: str | None = None, max_requests: int | None = None
) -> Provider:
    """Use it in a `with`. The token comes from the environment."""
    if name not in _PROVIDERS:
        raise InputError(f"the provider must be one of {', '.join(_PROVIDERS)}, not {name!r}")
    provider: Provider = _PROVIDERS[name](project, settings, api_url, max_requests)
    return provider

"""GitLab CI."""

from failsig.providers.connecting import About

_HELP = """Fetch GitLab CI jobs, retried ones too, and the logs of failed ones, newest first. Run it again to go on.

The token comes from GITLAB_TOKEN.

Example: failsig pull gitlab veloren/veloren --since 14d"""
ABOUT = About("PROJECT", "The project's path or id.", ("branch", "run", "sha", "api-url"), 10_000, _HELP)

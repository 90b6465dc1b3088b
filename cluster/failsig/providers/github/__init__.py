"""GitHub Actions."""

from failsig.providers.connecting import About

_HELP = """Fetch GitHub Actions jobs and the logs of failed ones. Run it again to go on.

The token comes from GH_TOKEN or GITHUB_TOKEN.

Example: failsig pull github apache/ratis --since 14d"""
_OPTIONS = ("branch", "workflow", "run", "sha", "every-run", "run-records", "api-url")
ABOUT = About("OWNER/REPO", "The repository.", _OPTIONS, 900, _HELP)

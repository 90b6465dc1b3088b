"""GitHub Actions."""

from failsig.remote.providers import About

_HELP = """Fetch GitHub Actions jobs and the logs of failed ones, newest first. Run it again to go on.

The token comes from GH_TOKEN or GITHUB_TOKEN.

Example: failsig pull github apache/ratis --since 14d"""
ABOUT = About("OWNER/REPO", "The repository.", ("branch", "workflow", "run", "sha", "api_url"), 900, _HELP)

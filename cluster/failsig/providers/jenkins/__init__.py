"""Jenkins."""

from failsig.providers.connecting import About

_HELP = """Fetch Jenkins builds, with the console logs and test reports of failed ones. Run it again to go on.

The login comes from JENKINS_USER and JENKINS_API_TOKEN.

Example: failsig pull jenkins https://ci.example.com/job/app --since 14d"""
ABOUT = About("URL", "A job, a folder or a build.", ("repo",), 10_000, _HELP)

from standin_fixtures import github, gitlab, waits

__all__ = ["github", "gitlab", "waits"]

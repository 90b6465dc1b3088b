"""Runs tests to learn what history cannot tell: `run`, `repeat` and `bisect`."""

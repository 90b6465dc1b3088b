"""Pulls history from a CI provider, and publishes verdicts to it."""

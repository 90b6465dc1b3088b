"""Measures the verdicts on a store's own history."""

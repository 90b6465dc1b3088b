"""The little plumbing that no library has."""

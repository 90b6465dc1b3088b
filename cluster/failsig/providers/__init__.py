"""Everything that talks to a CI service: pulling history, downloading logs and publishing verdicts."""

"""From a job as it was read to its failures and fingerprints."""

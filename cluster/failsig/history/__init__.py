"""The one reading of earlier jobs: counts, labels, rates and states."""

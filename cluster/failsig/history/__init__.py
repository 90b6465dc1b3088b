"""What earlier jobs say: the timeline, labels, evidence and trunk."""

"""Wraps a test command: runs it, reruns what failed, and asks the gate."""

"""Tickets and alerts: tells people what they would otherwise have to look up."""

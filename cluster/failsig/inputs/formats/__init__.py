"""What each input format means."""

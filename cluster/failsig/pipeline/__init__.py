"""What each command does with the stages and the store. `Triage` is their one front."""

"""How likely a failure is to be a flake: features, fitting and calibration."""

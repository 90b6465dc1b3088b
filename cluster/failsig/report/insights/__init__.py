"""What the stored history says of each signature: how much it costs, where it sits and which way it is going."""

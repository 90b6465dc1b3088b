"""How the bytes of an input are reached."""

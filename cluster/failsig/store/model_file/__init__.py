"""The model file: all that `score` needs besides the encoder. docs/how-it-works.md describes its format."""

"""Turns failures into vectors."""

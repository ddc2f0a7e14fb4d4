"""Pixels and results to pictures."""

from bitprint.drawing.annotate import as_png, draw, render

__all__ = ["as_png", "draw", "render"]

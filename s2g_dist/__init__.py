"""Structural roles in large graphs, and how sure they are."""

__version__ = "0.1.0"

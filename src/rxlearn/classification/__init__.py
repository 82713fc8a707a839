"""Naming the signals in a capture."""

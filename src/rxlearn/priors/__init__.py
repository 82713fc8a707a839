"""Closed-form models of an interferer, learned from a recording of it alone."""

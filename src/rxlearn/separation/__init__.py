"""Recovering a known kind of signal from under an interferer that is known only from a recording."""

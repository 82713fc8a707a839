"""Torch modules. All are real-valued and take (batch, channel, time)."""

"""Runs that remake the project's shipped model and published figures."""

"""The front end: finds signals in a capture, brings each to baseband and measures it."""

"""Signal-processing pieces that know nothing of files or models."""

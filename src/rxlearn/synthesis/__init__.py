"""The simulator: transmitters, channels and receivers, as labelled windows or whole scenes."""

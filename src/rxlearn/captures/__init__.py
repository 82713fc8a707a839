"""Recordings as people really save them, read as complex64; and SigMF output."""

from rxlearn.captures.capture import Capture, open_capture
from rxlearn.captures.options import ReadOptions

__all__ = ["Capture", "ReadOptions", "open_capture"]

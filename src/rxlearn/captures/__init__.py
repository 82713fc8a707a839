"""Recordings as people really save them, read as complex64; and SigMF output."""

from rxlearn.captures.annotation import Annotation, annotate, check_annotation_output
from rxlearn.captures.capture import Capture, open_capture
from rxlearn.captures.extraction import extract
from rxlearn.captures.options import ReadOptions
from rxlearn.captures.recording import Segment
from rxlearn.captures.sigmf_writer import write_sigmf

__all__ = [
    "Annotation",
    "Capture",
    "ReadOptions",
    "Segment",
    "annotate",
    "check_annotation_output",
    "extract",
    "open_capture",
    "write_sigmf",
]

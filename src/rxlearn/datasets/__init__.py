"""Labelled windows on disk."""

from rxlearn.datasets.reader import Dataset, open_dataset
from rxlearn.datasets.simulated import synthesise
from rxlearn.datasets.writer import write_dataset

__all__ = ["Dataset", "open_dataset", "synthesise", "write_dataset"]

"""Running and scoring a saved model, without torch."""

from rxlearn.runtime.network import Network

__all__ = ["Network"]

"""Kinds of option that several commands have."""

from typing import Annotated

from cyclopts import Parameter

from rxlearn.errors import RxlearnError

Flag = Annotated[bool, Parameter(show_default=False)]


def parse_fraction(option: str, text: str) -> float:
    """From 0.8 or 80%."""
    try:
        return float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        raise RxlearnError(
            f"{option}: give a fraction or a percentage, as 0.8 or 80%, not {text!r}"
        ) from None

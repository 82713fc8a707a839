"""The errors that rxlearn raises on purpose."""


class RxlearnError(Exception):
    """A fault the user can mend. Its message is one line: the file, the cause and what helps."""

"""The error that blames the input rather than the program."""


class InputError(ValueError):
    """A parameter, file or array that cannot be used. The one-line message names the cause."""

"""The exception for invalid input."""


class InputError(Exception):
    """An error in the user's input or set-up. The message names the cause and the fix."""

"""The errors that akci raises for a fault in what it was given."""


class InputError(ValueError):
    """Bad data or settings. The message names the cause and says what to do next."""


class TooFewRowsError(InputError):
    """A question has too few complete rows to be tested."""

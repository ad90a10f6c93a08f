"""Failures whose message tells the user what to do."""


class ForgeError(Exception):
    """The base of every failure that Forge expects."""


class RefusedError(ForgeError):
    """The request makes no sense, so nothing was run."""


class ModelError(ForgeError):
    """The model gave no usable answer. The thread can be resumed."""


class EditError(ForgeError):
    """A file may not be edited, or an edit does not fit it."""


class ConfinementError(ForgeError):
    """Nothing can confine the tests, so they were not run."""

    def __str__(self) -> str:
        return f"The tests cannot be confined: {super().__str__()}."

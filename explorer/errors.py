"""The one kind of error that users are meant to see."""


class Refusal(Exception):
    """Bad input, or an action that is not safe. The message names the cause and, where there is one, the remedy."""

"""Turns a provider's exception into advice."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus

from forge.errors import ForgeError, ModelError
from forge.models import ollama_name


@contextmanager
def explained(model: str) -> Iterator[None]:
    try:
        yield
    except ForgeError:
        raise
    except Exception as error:  # Providers share no base class.
        advice = _ollama_advice(model, error)
        general = f"The model {model} failed with {type(error).__name__}: {error}\nResume the thread to try again."
        raise ModelError(f"{advice}, then resume the thread." if advice else general) from error


def _ollama_advice(model: str, error: Exception) -> str | None:
    name = ollama_name(model)
    if not name:
        return None
    from httpx import TransportError
    from ollama import ResponseError

    if isinstance(error, ConnectionError | TransportError):
        host = os.environ.get("OLLAMA_HOST", "its default address")
        return f"Ollama does not answer at {host}. Start it with `ollama serve` or set OLLAMA_HOST"
    if isinstance(error, ResponseError) and error.status_code == HTTPStatus.NOT_FOUND:
        return f"Ollama does not have the model {name}. Get it with `ollama pull {name}`"
    return None

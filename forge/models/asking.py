"""Gets a structured answer that passes a check, or says what to do."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar, cast

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage
from langchain_core.messages.ai import UsageMetadata, add_usage
from langgraph.config import get_config
from pydantic import BaseModel

from forge.errors import EditError, ModelError
from forge.models import get_model
from forge.models.failures import explained

TRIES = 3
MAX_PROBLEM_LENGTH = 400
# LangGraph leaves keys that begin with two underscores out of the metadata, so this one lasts for one run.
STAND_IN_KEY = "__forge_model"

Answer = TypeVar("Answer", bound=BaseModel)


@dataclass(frozen=True)
class Reply(Generic[Answer]):
    answer: Answer
    model: str
    usage: UsageMetadata | None

    def as_message(self, node: str, markdown: str) -> AIMessage:
        return AIMessage(markdown, name=node, usage_metadata=self.usage, response_metadata={"model_name": self.model})


def ask(
    model: str,
    schema: type[Answer],
    instructions: str,
    prompt: str,
    check: Callable[[Answer], object] = lambda _: None,
) -> Reply[Answer]:
    """`check` raises EditError for an answer that cannot be used; the model is told why and tries again."""
    model = get_config()["configurable"].get(STAND_IN_KEY) or model
    question: list[BaseMessage] = [SystemMessage(instructions), HumanMessage(prompt)]
    complaints: list[BaseMessage] = []
    usage = None
    for _ in range(TRIES):
        with explained(model):
            structured = get_model(model).with_structured_output(schema, include_raw=True)
            result = cast(dict[str, Any], structured.invoke(question + complaints))
        if result["raw"].usage_metadata:
            usage = add_usage(usage, result["raw"].usage_metadata)
        problem = _problem_with(result["parsed"], check)
        if problem is None:
            return Reply(result["parsed"], model, usage)
        complaints.append(HumanMessage(f"Your answer could not be used. {problem}\nAnswer again."))
    raise ModelError(
        f"The model {model} gave no usable answer in {TRIES} tries. The last one: {problem}\n"
        "Resume the thread to try again, or resume it with a stronger --model."
    )


def _problem_with(answer: Answer | None, check: Callable[[Answer], object]) -> str | None:
    if answer is None:
        return "It did not follow the schema, or was cut off."
    try:
        check(answer)
    except EditError as error:
        return str(error)[:MAX_PROBLEM_LENGTH]
    return None

"""A chat model that knows the answers to Tally's issues by heart. Its answer depends on the prompt alone."""

import os
import time
from collections.abc import Sequence
from typing import Any

from langchain_core.language_models import BaseChatModel, LanguageModelInput
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.runnables import Runnable

from forge import sample
from forge.errors import ModelError
from forge.models import SCRIPTED
from forge.prompts import file_to_edit

DELAY_VARIABLE = "FORGE_SCRIPTED_DELAY"
WATCHABLE_DELAY = 0.6


class ScriptedModel(BaseChatModel):
    @property
    def _llm_type(self) -> str:
        return SCRIPTED

    def bind_tools(self, tools: Sequence[Any], **kwargs: Any) -> Runnable[LanguageModelInput, AIMessage]:
        return self.bind(schema_name=tools[0].__name__)

    def _generate(
        self, messages: list[BaseMessage], stop: list[str] | None = None, run_manager: Any = None, **kwargs: Any
    ) -> ChatResult:
        time.sleep(float(os.environ.get(DELAY_VARIABLE, WATCHABLE_DELAY)))
        schema_name = kwargs["schema_name"]
        answer = _answer(schema_name, "\n".join(message.text for message in messages))
        message = AIMessage("", tool_calls=[{"name": schema_name, "args": answer, "id": SCRIPTED}])
        return ChatResult(generations=[ChatGeneration(message=message)])


def _answer(schema_name: str, prompt: str) -> dict[str, Any]:
    issue = next((issue for issue in sample.issues().values() if issue.title in prompt), None)
    if issue is None:
        raise ModelError("The scripted model knows only Tally's issues. Resume the thread with a real --model.")
    if schema_name == "Triage":
        return issue.triage
    if schema_name == "Plan":
        return issue.plan
    if schema_name == "Change":
        change = issue.changes.get(file_to_edit(prompt))
        if change and all(replacement["old"] in prompt for replacement in change["replacements"]):
            return change
        return {"summary": "Nothing in this file needs to change.", "replacements": []}
    repairs = (repair for repair in issue.repairs if all(clue in prompt for clue in repair["when"]))
    return next(repairs, {"diagnosis": "Nothing in the planned files explains this failure.", "edits": []})

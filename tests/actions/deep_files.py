"""A Deep Agent that works on its files, with a scripted chat model."""

import uuid

from deepagents import create_deep_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult


class Turns(BaseChatModel):
    """Makes each turn's calls, then repeats the user's words. Ids, timings and usage differ every time."""

    turns: list

    @property
    def _llm_type(self):
        return "scripted"

    def bind_tools(self, tools, **options):
        return self

    def _generate(self, messages, stop=None, run_manager=None, **options):
        turn, noise = sum(message.type == "ai" for message in messages), uuid.uuid4()
        due = self.turns[turn] if turn < len(self.turns) else []
        reply = AIMessage(
            "" if due else next(message.content for message in messages if message.type == "human"),
            tool_calls=[{"name": name, "args": arguments, "id": uuid.uuid4().hex} for name, arguments in due],
            response_metadata={"id": noise.hex, "total_duration": noise.time_low, "model_name": "scripted"},
            usage_metadata={"input_tokens": noise.time_mid, "output_tokens": 1, "total_tokens": noise.time_mid + 1},
        )
        return ChatResult(generations=[ChatGeneration(message=reply)])


def write(path, content):
    return "write_file", {"file_path": path, "content": content}


def edit(path, old, new):
    return "edit_file", {"file_path": path, "old_string": old, "new_string": new}


def agent(turns, saver):
    return create_deep_agent(Turns(turns=turns), checkpointer=saver)


def reporter(saver=None):
    turns = [
        [write("/r.md", "Revenue was $9M."), write("/tmp.md", "scratch")],
        [edit("/r.md", "$9M", "$90M"), ("delete", {"file_path": "/tmp.md"})],
    ]
    return agent(turns, saver)

"""The Deep Agent of the README's animation. Its chat model is scripted, and obeys its system prompt.

Run it to write analyst.db.
"""

from deepagents import create_deep_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.checkpoint.sqlite import SqliteSaver

RESEARCHER_PROMPT = "Look up the figures, and answer in one sentence."
FILINGS = {"Acme": {"revenue": 90_000, "unit": "thousand USD"}}


def read_filing(company: str) -> dict:
    """Reads a company's latest annual filing."""
    return FILINGS[company]


class Scripted(BaseChatModel):
    @property
    def _llm_type(self):
        return "scripted"

    def bind_tools(self, tools, **options):
        return self.bind(tools=[convert_to_openai_tool(tool) for tool in tools])

    def _generate(self, messages, *_, **__):
        return ChatResult(generations=[ChatGeneration(message=self.reply(messages[0].text, messages[-1]))])

    def reply(self, prompt, last):
        if last.type == "tool":
            return AIMessage(last.text)
        company = last.text.split()[2].removesuffix("'s")
        return _call("task", description=f"Find the revenue of {company}", subagent_type="researcher")


class Researcher(Scripted):
    def reply(self, prompt, last):
        if last.type == "tool":
            return AIMessage(f"Acme's revenue was {'$90M' if 'Check the unit' in prompt else '$90,000'} last year.")
        return _call("read_filing", company=last.text.split()[-1])


def _call(name, **arguments):
    return AIMessage("", tool_calls=[{"name": name, "args": arguments, "id": f"call_{name}"}])


researcher = {
    "name": "researcher",
    "description": "Reads filings.",
    "system_prompt": RESEARCHER_PROMPT,
    "model": Researcher(),
    "tools": [read_filing],
}
graph = create_deep_agent(Scripted(), subagents=[researcher])

if __name__ == "__main__":
    import contextlib
    import uuid

    with SqliteSaver.from_conn_string("analyst.db") as graph.checkpointer:
        for company in ("ACME", "Acme"):
            with contextlib.suppress(KeyError):
                question = {"messages": [("user", f"What was {company}'s revenue last year?")]}
                graph.invoke(question, {"configurable": {"thread_id": str(uuid.uuid4())}})

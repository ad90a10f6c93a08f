"""Tool messages that stand in for a result. They may have the status "error", but no tool reported one."""

import re

NO_RESULT = "This tool call did not complete, and its result is unknown."

# What LangChain's middleware, Deep Agents and our own repair write.
_STAND_IN = (
    r"User rejected the tool call|Tool call limit exceeded|Execution stopped before|"
    rf"Tool call \S+ with id \S+ (did not complete|was cancelled|could not be executed)|{re.escape(NO_RESULT)}"
)


def stands_in_for_result(content: object) -> bool:
    return isinstance(content, str) and bool(re.match(_STAND_IN, content))

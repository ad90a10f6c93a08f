"""The nodes and the routes between them."""

from typing import Literal

from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import Send

from forge.checkpoint import Saver, trust_stored_classes
from forge.nodes.apply import apply
from forge.nodes.editor import editor
from forge.nodes.fixer import fixer
from forge.nodes.intake import intake
from forge.nodes.planner import planner
from forge.nodes.tester import status_after, tester
from forge.nodes.triage import triage
from forge.state import EditorTask, ForgeState

ForgeGraph = CompiledStateGraph[ForgeState, None, ForgeState, ForgeState]

AGENT = "forge"
RECURSION_LIMIT = 50


def build_graph(checkpointer: Saver | None = None) -> ForgeGraph:
    trust_stored_classes()
    builder = StateGraph(ForgeState)
    builder.add_sequence([intake, triage, planner])
    builder.add_node(editor)
    builder.add_node(apply, defer=True)
    builder.add_node(tester)
    builder.add_node(fixer)

    builder.add_edge(START, "intake")
    builder.add_conditional_edges("planner", send_editors, ["editor"])
    builder.add_edge("editor", "apply")
    builder.add_conditional_edges("apply", after_apply, ["tester", END])
    builder.add_conditional_edges("tester", after_tester, ["fixer", END])
    builder.add_conditional_edges("fixer", after_fixer)

    graph = builder.compile(checkpointer, name=AGENT)
    return graph.with_config(recursion_limit=RECURSION_LIMIT, metadata={"agent": AGENT})


def send_editors(state: ForgeState) -> list[Send]:
    return [
        Send(
            "editor",
            EditorTask(
                file=file,
                issue=state["issue"],
                plan=state["plan"],
                earlier_edits=state["edits"],
                repo_path=state["repo_path"],
                model=state["model"],
            ),
        )
        for file in dict.fromkeys(state["plan"].files)
    ]


def after_apply(state: ForgeState) -> str:
    return "tester" if state["status"] == "working" else END


def after_tester(state: ForgeState) -> str:
    if state["status"] == "rejected":
        return END
    # Decided from the result, not from `status`, so that a fork which edits the result or the attempts takes effect.
    status = status_after(state["test_result"], state["max_attempts"] - state["attempts"])
    return "fixer" if status == "working" else END


def after_fixer(state: ForgeState) -> Literal["tester", "apply"]:
    """A repair is new code from the model, so it needs approval like the first edits."""
    return "apply" if state["approve"] else "tester"

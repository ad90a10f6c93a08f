"""A rehearsal reads a step of many Sends without LangGraph's copy of all of them for each one."""

from unittest import mock

from langgraph.channels import Topic
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.types import Send

from explorer.worker.graphs.channels import with_uncopied_sends


def test_the_twin_finds_the_same_tasks_and_copies_nothing():
    builder = StateGraph(dict).add_node("work", lambda task: None)
    builder.add_conditional_edges(START, lambda _: [Send("work", {"n": n}) for n in range(20)])
    graph, config = builder.compile(InMemorySaver(), interrupt_before=["work"]), {"configurable": {"thread_id": "t"}}
    graph.invoke({"n": 0}, config)

    with mock.patch.object(Topic, "get", autospec=True, side_effect=Topic.get) as copy:
        state = with_uncopied_sends(graph).get_state(config)
        assert copy.call_count == 0
        assert state == graph.get_state(config)
        assert copy.call_count >= len(state.tasks) == 20

"""The actions that store a checkpoint with `update_state`: fork, restore, and a result given by hand.

An update always counts as made by a node, and routes anew from that one alone. So each is refused unless that node's
edges lead to all that is due.
"""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from explorer.errors import BadInput, NotFound, Rejected, Remedy, Unsupported
from explorer.history.checkpoint import Checkpoint
from explorer.history.step import Step
from explorer.history.threads import name_counts
from explorer.runner.served import updates
from explorer.runner.served.graph import ServedGraph
from explorer.runner.served.proposal import COPY, Proposal, Update, not_through_api, planned
from explorer.runner.served.resuming import mark_of
from explorer.runner.served.thread import ServedThread
from explorer.worker import protocol
from explorer.worker.assigning import begins
from explorer.worker.conventions import END, GOTO, START

_LOOK_BACK = 40
_ELSEWHERE = "Fork at the step before, or export the thread from the server's folder or Postgres and fork that."


def restore(thread: ServedThread, start: Step) -> Proposal:
    if start.checkpoint_id == thread.head.checkpoint_id:
        raise Rejected("That checkpoint is the head already.")
    proposal = _due_again(start, Proposal(Update(start.checkpoint_id, COPY, next=start.next)))
    if stored := [str(task.name) for task in start.tasks if task.writes or task.error or task.interrupts]:
        proposal.note(
            f"The API copies the state without what its tasks stored. So {name_counts(stored)} is due again,"
            " and a resume brings back any question."
        )
    return proposal


def fork(thread: ServedThread, graph: ServedGraph, start: Step, action: protocol.Action) -> Proposal:
    if action.renames:
        raise not_through_api("A rename", "Keep the old name in the deployed graph until its threads have ended.")
    if action.batch:
        raise not_through_api("Marking a fork as one of many", "Fork the threads one by one.")
    if not start.complete:
        raise not_through_api("A fork before a join, whose task the server leaves out,", _ELSEWHERE)
    if start.checkpoint_id == thread.head.checkpoint_id and not action.rerun:
        _require_nothing_lost(thread)
    values = thread.values_at(start)
    if START in (start.next or ()):
        return _fork_input(start, values, action)
    if not (action.edits or action.as_node):
        return _due_again(
            start, Proposal(Update(start.checkpoint_id, COPY, next=start.next), {} if action.run else None)
        )
    node = action.as_node or _last_node(thread, graph, start)
    graph.require_nodes([node])
    if node == END:
        raise not_through_api("Abandoning a turn with an edit", "Fork at the end of the turn before, or restore that.")
    keys = graph.fields("state")
    if unknown := [edit for edit in action.edits if edit.path[0] not in (*values, *(keys or ())) and keys]:
        raise Rejected(
            f"Cannot edit {unknown[0].path_text}: the state has no such key. It has {', '.join(keys or ())}."
        )
    after = updates.edited(values, action.edits)
    sent, reducing = {}, _reducing_keys(thread)
    for key, new in after.items():
        old = values.get(key)
        if updates.holds_messages(old) or (key == "messages" and not old):
            after[key] = updates.identified(new)
            sent[key] = updates.message_update(old or [], after[key])
        else:
            schema = (keys or {}).get(key)
            sent[key] = updates.plain_update(key, old, new, action.edits, schema, has_reducer=key in reducing)
    proposal = Proposal(run={} if action.run else None, before={key: values[key] for key in after if key in values})
    proposal.after = after
    _route(proposal, graph, start, Update(start.checkpoint_id, node, sent, after), action)
    proposal.unchecked += ["what the graph's reducers and schema make of the edit"] if after else []
    return proposal


def _due_again(start: Step, proposal: Proposal) -> Proposal:
    proposal.next_after = start.next or []
    proposal.tasks = [planned(str(task.name), mark_of(task)) for task in start.tasks]
    return proposal


def _require_nothing_lost(thread: ServedThread) -> None:
    """The new checkpoint's tasks have new ids, and the API cannot carry anything over to them."""
    lost = [f"the result of {each.label}" for each in thread.tasks if each.task.writes]
    lost += [f"the progress inside {task.name}" for task in thread.head.tasks if thread.subgraphs.of("", task)]
    lost += [f"the question of {each.label}" for each in thread.tasks if each.task.interrupts]
    if lost:
        raise Unsupported(f"Through a server's API, a fork here would lose {lost[0]}.", Remedy.RERUN)


def _fork_input(start: Step, values: dict[str, Any], action: protocol.Action) -> Proposal:
    """A run with other input, from the state that the old input met."""
    edits = [edit if edit.path[0] == START else edit._replace(path=[START, *edit.path]) for edit in action.edits]
    is_ambiguous = any(values.get(str(edit.path[0])) for edit in action.edits if edit.path[0] != START)
    if not (edits and action.run and START in values) or is_ambiguous or action.as_node:
        instead = f"Edit {START} and let the fork run, or fork at the next checkpoint."
        raise not_through_api("This fork of a checkpoint at which input waits", instead)
    after = updates.edited(values, edits)
    at = {"checkpoint_ns": "", "checkpoint_id": start.checkpoint_id}
    proposal = Proposal(run={"input": after[START], "checkpoint": at}, before={START: values[START]}, after=after)
    proposal.unchecked.append("that the graph takes this input")
    return _due_again(start, proposal)


def _reducing_keys(thread: ServedThread) -> set[str]:
    """Before its first input, a thread has values only where a reducer starts from an empty one."""
    store, root = thread.store, thread.root
    oldest = [(thread.thread_id, "", found) for found in store.oldest_ids([thread.thread_id]).values()]
    starts = (each for each in map(Checkpoint, store.rows_with_values(oldest)) if each.step == -1)
    # A run's steps name its DeltaChannels, except the one step that stores a snapshot.
    list(islice((step for step in root.ancestors(thread.head) if step.source == "loop"), 2))
    return {key for start in starts for key in start.state_channels()} | root.delta_channels


def _last_node(thread: ServedThread, graph: ServedGraph, start: Step) -> str:
    """The node whose edges made the schedule. An edit or a copy does not name it, so its neighbours are tried."""
    if len(set(start.ran)) > 1:
        raise not_through_api(f"A fork after parallel nodes ({name_counts(start.ran)})", _ELSEWHERE)
    for node in _recent_nodes(thread, start):
        plain, routed = (graph.targets(node, conditional=kind) - {END} for kind in (False, True))
        if graph.nodes and plain <= set(start.next or ()) <= plain | routed:
            return node
    due = name_counts(start.next or ()) or "the end"
    raise not_through_api(f"A fork before {due}, to which the edges of no one node lead,", _ELSEWHERE)


def _recent_nodes(thread: ServedThread, start: Step) -> Iterator[str]:
    for step in islice(thread.root.ancestors(start), _LOOK_BACK):
        if step is not start:
            yield from (str(task.name) for task in step.tasks)
        yield from step.ran
        if step.source == "loop":
            return


def _route(proposal: Proposal, graph: ServedGraph, start: Step, update: Update, action: protocol.Action) -> None:
    node, due = update.as_node, start.next or []
    plain, routed = (graph.targets(node, conditional=kind) for kind in (False, True))
    if len(set(due)) > 1 and (dropped := [name for name in due if name not in plain | routed]):
        raise not_through_api(f"An edit as {node}, which would drop {name_counts(dropped)},", _ELSEWHERE)
    is_kept = not action.as_node
    proposal.next_after = due if is_kept else sorted(plain - {END})
    if is_kept:
        _due_again(start, proposal)
    else:
        proposal.tasks = list(map(planned, proposal.next_after))
    is_certain = is_kept and (action.keep_schedule or not routed)
    proposal.update = update._replace(next=due if is_certain else None, may_end=not (is_kept and due))
    if routed:
        proposal.unchecked.append(
            f"where {node} goes on: its router is asked again, and may pick {' or '.join(sorted(routed))}"
        )


def supply(thread: ServedThread, graph: ServedGraph, action: protocol.Action) -> Proposal:
    """Marks the head's task as done, and goes on."""
    result, head = action.results[0], thread.head
    named = [
        each
        for each in thread.tasks
        if result.target in (each.label, each.name) or begins(str(each.task.id), result.target)
    ]
    if len(head.all_tasks) > 1 or len(action.results) > 1 or action.answers or not head.complete:
        raise not_through_api(
            "Giving a result to one of several tasks, which would drop the others,", "Resume or replay."
        )
    if not head.tasks or not (named or result.target == head.tasks[0].name):
        due = f"Only {head.tasks[0].name} is left." if head.tasks else "The thread is done."
        raise NotFound(f"No unfinished task matches {result.target!r}. {due}")
    node = str(head.tasks[0].name)
    if result.target != node and "/" in named[0].label:
        raise not_through_api("Giving a result inside a subgraph", f"Give the result of {node} as a whole.")
    if not isinstance(result.value, dict | None):
        raise BadInput(f'The result of {node} must be an update of the state, such as {{"key": 1}}, or null.')
    fields, keys = result.value or {}, graph.fields("state")
    if GOTO in fields:
        raise not_through_api("Giving a result with a route", "Leave it out, and the node's edges decide.")
    if unknown := [key for key in fields if keys and key not in keys]:
        raise Rejected(f"The graph rejects the result of {node}: the state has no key {unknown[0]!r}.")
    proposal = Proposal(run={}, after={node: fields})
    _route(proposal, graph, head, Update(head.checkpoint_id, node, fields), action._replace(as_node=node))
    assert proposal.update
    # A node that routes with `Command(goto=…)` would be left without a route.
    can_end = END in graph.targets(node, conditional=False) | graph.targets(node, conditional=True)
    proposal.update = proposal.update._replace(may_end=can_end)
    proposal.reused = [planned(node, "supplied", head.tasks[0].id)]
    proposal.unchecked.append("what the graph's reducers and schema make of the result")
    return proposal

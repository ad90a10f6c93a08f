"""The same threads through the URL, and from the rows that the server saves as it stops."""

from concurrent.futures import ThreadPoolExecutor

import explorer
from explorer.values.messages import role_of, text_of
from tests.support.served import served


def comparable(values):
    """The API has no classes, and shows a reducer's empty start."""
    messages = [(role_of(each), text_of(each)) for each in values.get("messages", ())]
    return {key: value for key, value in {**values, "messages": messages}.items() if value != []}


def steps_of(history):
    found = []
    for step in history:
        tasks = [(t.id, t.name, t.status, t.error, t.interrupts, list(t.subgraphs)) for t in step.tasks]
        place = step.checkpoint_id, step.parent_checkpoint_id, step.step, step.source, step.created_at
        summary = step.summary.removeprefix("answered approve · ")  # the API has no stored answers
        # Parallel nodes and a step's keys come in the graph's order, which the rows do not have.
        lists = map(sorted, (step.next, step.ran, step.changed or (), summary.split(", "), tasks))
        found.append((*place, *lists, comparable(step.values)))
        found += [
            steps_of(type(history)(history.store, history.thread_id, ns)) for t in step.tasks for ns in t.subgraphs
        ]
    return found


def everything(location, threads):
    with explorer.open(location) as db:
        listed = {
            t.thread_id: (t.status, t.step, t.next, t.checkpoint_id, t.node, t.error, t.title) for t in db.threads()
        }
        found = {"order": list(listed).index(threads["answered"])}
        for name, thread_id in threads.items():
            history, stats = db.history(thread_id), db.thread(thread_id).stats()
            found[name] = {
                "listed": listed[thread_id],
                "headline": history.headline(),
                "steps": steps_of(history),
                "findings": [(each.code, each.message) for each in history.findings],
                "blame": [(c.step.checkpoint_id, c.nodes) for c in history.blame("log[-1]")]
                if history.head.values.get("log")
                else [],
                "stats": ([(n.name, n.runs, n.failures) for n in stats.nodes], stats.tools, stats.models),
                "search": sorted((hit.ns, hit.checkpoint_id, hit.path) for hit in db.search("warehouse", thread_id)),
                "edges": {node: set(flow.targets) for node, flow in history.flow.items()} if name == "done" else None,
            }
        found["store"] = [(item.namespace, item.key, item.value) for item in db.long_term_store().items()]
        return found


def test_the_url_shows_what_the_rows_do(tmp_path, outage):
    down, customer = {"item": "tea", "outage": str(outage)}, {"name": "ada", "api_key": "sk-0123456789abcdef"}
    refund = {"messages": [{"role": "user", "content": "Please refund order 7"}]}
    starts = {
        "done": ("orders", {"item": "jam"}),
        "failed": ("orders", down),
        "inside": ("review", {"item": "oil"}),
        "join": ("joined", {"item": "rye"}),
        "siblings": ("siblings", down),
        "router": ("routed", down),
        "sends": ("fanned", {"item": "fig"}),
        "long": ("counting", {"count": 130}),
        "approval": ("agent", refund),
        "answered": ("agent", refund),
    }
    with served(tmp_path / "project") as server:
        with ThreadPoolExecutor(4) as pool:
            ids = pool.map(lambda start: server.start(*start, context=customer), starts.values())
            threads = dict(zip(starts, ids, strict=True))
        server.run(threads["answered"], "agent", command={"resume": {"decisions": [{"type": "approve"}]}})
        through_api = everything(server.location, threads)
    from_rows = everything(server.folder, threads)
    statuses = {name: through_api[name]["listed"][0] for name in threads}
    assert [name for name in threads if statuses[name] == "failed"] == ["failed", "siblings", "router"]
    assert [name for name in threads if statuses[name] == "interrupted"] == ["inside", "join", "sends", "approval"]
    assert through_api["order"] == 0 and len(through_api["long"]["steps"]) == 132
    for name, expected in from_rows.items():
        for part in expected if isinstance(expected, dict) else ():
            assert through_api[name][part] == expected[part], (name, part)
    assert through_api == from_rows

"""On random graphs, each action must come to what LangGraph's own correct calls come to on a copy of the thread.

SEEDS=500 tries more of them.
"""

import os
import random
from collections import Counter

import pytest
from langgraph.types import Command

from explorer.runner.actions import Edit, Fork, Replay, Reply, Restore, Resume
from explorer.runner.events import CheckpointStored, TaskStarted
from tests.actions.seeded import seeded
from tests.support.databases import SqliteDatabase, config

SEEDS = range(int(os.environ.get("SEEDS", "8")))


def answers_to(questions):
    return {question.id: f"yes:{question.value}" for question in questions}


def go_on(app, result, **options):
    """Answers what the last call has asked."""
    answers = answers_to((result or {}).get("__interrupt__", ()))
    return app.invoke(Command(resume=answers) if answers else None, **options)


def has_tasks(app):
    return bool(app.graph.get_state(config()).tasks)


def by_langgraph(app, make_app, path, checkpoint_id, seed):
    """The nodes that finish and the final log, from the head or as a replay."""
    app.database.execute("VACUUM INTO ?", str(path))
    with SqliteDatabase(path) as database:
        twin = make_app(database)
        twin.graph = seeded(twin.saver, config(seed=seed))
        result = twin.invoke(None, checkpoint_id=checkpoint_id) if checkpoint_id else None
        while has_tasks(twin):
            result = go_on(twin, result)
        return Counter(twin.ran()), twin.graph.get_state(config()).values["log"]


def perform(app, action, **settings):
    with app.session(action, **settings) as session:
        rehearsal = session.rehearse()
        *events, outcome = session.run()
    assert outcome.ok, outcome
    started = [event.name for event in events if isinstance(event, TaskStarted)]
    # After a fork in a past subgraph, the node around it may ask its own question again before it gets there.
    askers = tuple(f"{question.name}/" for question in outcome.questions)
    planned = [task.name for task in rehearsal.tasks if not task.name.endswith("__start__")]
    planned = [name for name in planned if name in started or not name.startswith(askers)]
    if rehearsal.runs and "__start__" not in (task.name for task in rehearsal.tasks):
        assert not Counter(planned) - Counter(started)
        assert {name.partition("/")[0] for name in first_step(events)} == {
            task.name.partition("/")[0] for task in rehearsal.tasks
        }
    return outcome


def first_step(events):
    names = []
    for event in events:
        if isinstance(event, TaskStarted):
            names.append(event.name)
        elif names and isinstance(event, CheckpointStored) and not event.ns:
            break
    return names


def choose(rng, app):
    """An action, and the checkpoint that LangGraph must replay for the same effect."""
    past = [state for state in app.graph.get_state_history(config()) if state.tasks]
    past = [state.config["configurable"]["checkpoint_id"] for state in past if state.metadata["source"] != "fork"]
    start = rng.choice(sorted(past))
    edits = rng.choice([(), (Edit("set", "topic", "harmless"),)])
    options = {"edits": edits, "run": rng.random() < 0.7, "keep_schedule": rng.random() < 0.2}
    kind = rng.choice(["resume", "fork head", "replay", "fork"] if has_tasks(app) else ["replay", "fork"])
    if kind == "resume":
        return None, None
    if kind == "replay":
        return Replay("t", start), start
    return (
        (Fork("t", **options), None)
        if kind == "fork head" or start == app.head
        else (Fork("t", start, **options), start)
    )


def begin(app, rng, seed):
    """Takes the thread a few failures, questions and breakpoints along. Returns what it last asked."""
    app.graph, app.spec = seeded(app.saver, config(seed=seed)), f"{seeded.__module__}:seeded"
    result = app.invoke({"topic": "x", "log": []}, fail=rng.random() < 0.7, seed=seed)
    for _ in range(rng.randint(0, 4)):
        if has_tasks(app):
            result = go_on(app, result, fail=rng.random() < 0.7, seed=seed)
    app.ran()
    return (result or {}).get("__interrupt__", ())


def finish(app, rng, questions, **settings):
    while has_tasks(app):
        answers = tuple(Reply(answer, target) for target, answer in answers_to(questions).items())
        pace = rng.choice([{}, {}, {"max_steps": rng.randint(1, 3)}])
        questions = perform(app, Resume("t", answers=answers, step=rng.random() < 0.2), **settings, **pace).questions
    return Counter(app.ran()), app.graph.get_state(config()).values["log"]


@pytest.fixture
def app(local_app, monkeypatch):
    monkeypatch.setenv("ZOO_LOG", str(local_app.log))
    return local_app


@pytest.mark.parametrize("seed", SEEDS)
def test_an_action_does_what_langgraph_does(app, make_app, tmp_path, seed):
    rng = random.Random(f"actions {seed}")
    questions = begin(app, rng, seed)
    action, replayed = choose(rng, app)
    expected = by_langgraph(app, make_app, tmp_path / "twin.db", replayed, seed)
    settings = {"config": {"is_async": rng.random() < 0.3}}
    if action:
        questions = perform(app, action, **settings).questions
    assert finish(app, rng, questions, **settings) == expected


@pytest.mark.parametrize("seed", SEEDS)
def test_a_fork_at_any_depth_and_its_undo_come_to_the_same_end(app, make_app, tmp_path, seed):
    rng = random.Random(f"depths {seed}")
    begin(app, rng, seed)
    nodes, log = by_langgraph(app, make_app, tmp_path / "twin.db", None, seed)
    places = sorted(
        (saved.config["configurable"] for saved in app.saver.list(config())), key=lambda at: at["checkpoint_id"]
    )
    place, head = rng.choice([at for at in places if at["checkpoint_ns"]] or places), app.head
    edits = (Edit("set", "topic", "harmless"),)
    outcome = perform(app, Fork("t", place["checkpoint_id"], ns=place["checkpoint_ns"], edits=edits))
    if rng.random() < 0.5:
        assert finish(app, rng, outcome.questions)[1] == log
    else:
        assert finish(app, rng, perform(app, Restore("t", head)).questions) == (nodes, log)

import pytest
from langgraph.types import Command

from tests.housekeeping.graphs import delta, run, with_subgraphs, worker
from tests.support import zoo_graphs as zoo
from tests.support.databases import config
from tests.support.screen import See, Type, drive, explorer_on


def trim(cli, database, keep, *options):
    """Twice, since Postgres keeps old values until the next prune."""
    first, _ = (cli.json("prune", database.location, "--keep", keep, "--yes", *options) for _ in range(2))
    return first


def counts(cli, database):
    return {thread["thread_id"]: thread["checkpoints"] for thread in cli.json("threads", database.location)}


def history(graph, limit=None):
    return list(graph.get_state_history(config(), limit=limit))


def test_retention_deletes_old_threads_and_trims_the_rest(cli, database):
    graph = worker(database.saver)
    zoo.breakpoint_before(database.saver).invoke({"log": []}, config("abandoned"))
    for thread_id in ("old", "t", "t", "t"):
        run(graph, thread_id)
    before = history(graph, 3)
    assert trim(cli, database, 3, "--older-than", "1d")["plan"]["kept"] == {"recent": 3}
    cli.json("delete", database.location, "old", "abandoned", "--idle", "0", "--yes")
    assert trim(cli, database, 3)["pruned"]["checkpoints"] == 12
    assert (counts(cli, database), history(graph)) == ({"t": 3}, before)
    assert graph.invoke({"log": []}, config())["log"] == ["x"] * 12


@pytest.mark.parametrize(("frequency", "keep"), [(2, 1), (3, 7), (1000, 2)])
def test_delta_channels_read_the_same_at_each_kept_checkpoint(cli, database, frequency, keep):
    graph = delta(database.saver, frequency)
    for turn in range(8):
        graph.invoke({"file": f"f{turn}" if frequency > 2 or turn > 3 else ""}, config(), durability="sync")
    before = history(graph, keep)
    if frequency == 1000:
        assert "stay in 1 thread: a DeltaChannel" in cli("prune", database.location, "--keep", keep, "--dry-run").output
    assert trim(cli, database, keep)["plan"]["checkpoints"] > (0 if frequency == 1000 else 15)
    assert history(graph, keep) == before


def test_a_subgraph_keeps_its_memory(cli, database):
    graph = with_subgraphs(database.saver)
    for thread_id in "tttuuu":
        graph.invoke({"title": ""}, config(thread_id))
    trim(cli, database, 1, "--thread", "t")
    assert counts(cli, database) == {"t": 2, "u": 30}
    assert graph.invoke({"title": ""}, config())["title"] == graph.invoke({"title": ""}, config("u"))["title"]


def test_a_question_in_a_subgraph_still_waits_with_its_record_of_answers(cli, database):
    graph = zoo.nested(database.saver)
    for thread_id in "tu":
        graph.invoke({"log": []}, config(thread_id))
    before, task_id = graph.get_state(config(), subgraphs=True), "00000000-0000-0000-0000-00000000000a"
    database.saver.put_writes(before.config, [("__resume__", [])], task_id)
    for filed_under in (task_id, "00000000-0000-0000-0000-00000000000b"):
        database.saver.put_writes(config(checkpoint_ns="", checkpoint_id=filed_under), [("__resume__", "x")], task_id)
    stray = cli.json("size", database.location)["stray_bytes"]
    assert trim(cli, database, 1, "--thread", "t")["pruned"]["checkpoints"]
    assert cli.json("size", database.location)["stray_bytes"] == stray / 2 > 0
    assert graph.get_state(config(), subgraphs=True) == before
    assert graph.invoke(Command(resume="y"), config()) == graph.invoke(Command(resume="y"), config("u"))


def test_values_without_any_checkpoint_are_counted_and_freed(cli, postgres_database):
    run(worker(postgres_database.saver))
    postgres_database.execute("TRUNCATE checkpoints, checkpoint_writes")
    assert cli.json("size", postgres_database.location)["leftovers"]["t"] > 0
    cli.json("prune", postgres_database.location, "--older-than", "1d", "--yes")
    assert postgres_database.execute("SELECT * FROM checkpoint_blobs") == []


def test_the_threads_that_hold_a_secret_are_found_without_showing_it(cli, database):
    graph = worker(database.saver)
    graph.invoke({"log": []}, config(openai_api_key="sk-made-up-123456", user_id="user-17"))
    graph.invoke({"log": []}, config(note="it was sk-made-up-123456"))
    graph.invoke({"log": []}, config("u", user_id="user-99"))

    def found(text):
        hits = cli.json("search", database.location, text, "--metadata")
        return [(hit["thread_id"], hit["path"], hit["excerpt"]) for hit in hits]

    key, note = (("t", f"__metadata__.{name}", "(masked)") for name in ("openai_api_key", "note"))
    assert (found("sk-made-up"), found("API_KEY"), found("it was")) == ([key, note], [key], [note])
    assert found("user-17") == [("t", "__metadata__.user_id", "user-17")]
    assert "123456" not in cli("search", database.location, "sk-made", "--metadata").output


def test_the_palette_trims_and_searches_metadata(cli, sqlite_database):
    worker(sqlite_database.saver).invoke({"log": []}, config(user_id="user-17"))
    script = ["ctrl+p", Type("trim threads"), See("Keep only"), "enter", See("How many"), Type("2"), "enter"]
    script += [See("y trim"), "y", See("Deleted 3 checkpoints"), "ctrl+p", Type("search metadata"), See("Find text")]
    script += ["enter", See("Search every thread's"), Type("user-1"), "enter", See("1 hit"), "enter", See("user_id")]
    drive(explorer_on(sqlite_database.location), *script)
    assert counts(cli, sqlite_database) == {"t": 2}

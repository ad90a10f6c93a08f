import json
import pickle

import pytest
from langchain_core.messages import HumanMessage, RemoveMessage
from langgraph.checkpoint.serde.encrypted import EncryptedSerializer
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.func import entrypoint, task
from langgraph.types import Command

from explorer.storage.batches import BATCH
from tests.reading.test_delta_channels import concatenate, delta_graph
from tests.support import zoo_graphs as zoo
from tests.support.databases import config
from tests.support.screen import See, Type, drive, explorer_on

TOPIC = {"topic": "demo", "log": []}


def found(cli, database, text, *options):
    return [(hit["step"], hit["path"]) for hit in cli.json("search", database.location, text, *options)]


@pytest.mark.parametrize("graph", [zoo.chat, zoo.delta_chat])
def test_a_value_is_found_once_where_it_first_appears(database, cli, graph):
    for city in ("Oslo", "Lima", "Oslo"):
        graph(database.saver).invoke({"messages": [HumanMessage(city)]}, config())
    graph(database.saver).update_state(config(), {"messages": [RemoveMessage("m1")]})
    assert found(cli, database, "oslo") == [
        (0, "messages[0].content"),
        (1, "messages[1].tool_calls[0].args.city"),
        (10, "messages[8].content"),
        (11, "messages[9].tool_calls[0].args.city"),
    ]


def test_equal_items_are_separate_values(database, cli):
    zoo.goto_loop(database.saver).invoke(TOPIC, config())
    assert found(cli, database, "spin") == [(n + 1, f"log[{n}]") for n in range(9)]


@pytest.mark.parametrize(
    ("stored", "typed"),
    [
        ("Straße", "STRASSE"),
        ("ΟΔΟΣ", "οδος"),
        ("Привет", "пРИВЕТ"),
        ('say "hi"\n', '"hi"'),
        (1234.5, "234.5"),
        ("50%_", "%_"),
    ],
)
def test_case_is_ignored_in_any_script(database, cli, stored, typed):
    zoo.linear(database.saver).invoke({"topic": stored}, config())
    assert found(cli, database, typed) == [(0, "topic")]


def test_names_of_fields_and_classes_are_not_values(database, cli):
    zoo.typed(database.saver).invoke(TOPIC, config())
    assert found(cli, database, "zoo_graphs") == found(cli, database, "files") == []
    assert found(cli, database, "0000-00000000002a") == [(1, "extras.id")]


def test_errors_questions_and_output_that_was_never_applied(database, cli, monkeypatch):
    zoo.nested(database.saver).invoke(TOPIC, config("asks"))
    monkeypatch.setenv("ZOO_FAULT", "raise")
    with pytest.raises(RuntimeError):
        zoo.fan_out(database.saver).invoke(TOPIC, config("fails"))
    assert found(cli, database, "lost its") == [(1, "__error__")]
    assert found(cli, database, "proceed") == [(1, "__interrupt__")]
    assert found(cli, database, "b.py") == [(1, "log[0]")]
    assert [hit["thread_id"] for hit in cli.json("search", database.location, "demo")] == ["fails", "asks"]
    assert found(cli, database, "proceed", "--thread", "fails") == []


def test_a_hit_inside_a_subgraph_leads_to_its_place(database, cli):
    zoo.nested(database.saver).invoke(TOPIC, config())
    [hit] = cli.json("search", database.location, "check")
    shown = cli.json("show", database.location, "t", hit["checkpoint_id"], "--ns", hit["ns"])
    assert (hit["path"], shown["values"]["log"]) == ("log[1]", ["before", "check"])


def test_the_excerpt_holds_the_hit_where_folding_lengthens_the_text(database, cli):
    zoo.linear(database.saver).invoke({"topic": "Straße " * 200 + "Ziel" + " weiter" * 100}, config())
    [hit] = cli.json("search", database.location, "ziel")
    assert hit["excerpt"].startswith("…Straße Straße Ziel weiter")


def test_the_functional_apis_input_and_results_are_found_after_it_has_finished(database, cli):
    @task
    def fetch():
        return "fetched"

    @entrypoint(checkpointer=database.saver)
    def workflow(_):
        fetch().result()
        return "finished"

    workflow.invoke("given", config())
    assert found(cli, database, "given") == [(-1, "__start__")]
    assert found(cli, database, "fetched") == [(-1, "__return__")]
    assert {step for step, _ in found(cli, database, "finished")} == {0}


def test_an_update_that_waits_is_found(database, cli):
    graph = zoo.two_approvals(database.saver)
    graph.invoke(TOPIC, config())
    graph.invoke(Command(update={"topic": "other"}), config())
    assert [path for _, path in found(cli, database, "other")] == ["topic"]


def test_a_delta_channels_value_is_not_found_again_in_each_snapshot(database, cli):
    delta_graph(database.saver, "notes", concatenate, [["note"]] + [["more"]] * 8).invoke({"notes": []}, config())
    assert [step for step, _ in found(cli, database, "note")] == [1]


class Reversing:
    def encrypt(self, plaintext):
        return "reversed", plaintext[::-1]


class Pickling(JsonPlusSerializer):
    def dumps_typed(self, obj):
        return "pickle", pickle.dumps(obj)


@pytest.mark.parametrize(("serde", "kind"), [(EncryptedSerializer(Reversing()), "encrypted"), (Pickling(), "pickled")])
def test_it_says_what_it_could_not_read(database, cli, serde, kind):
    zoo.linear(database.saver).invoke({"log": ["pear"]}, config("plain"))
    assert cli("search", database.location, "apple").stderr == "Nothing found.\n"
    database.saver.serde = serde
    zoo.linear(database.saver).invoke({"log": ["apple", "pear"]}, config("sealed"))
    caveat = f"Could not read, and so did not search: {kind} values in thread 'sealed'."
    assert cli("search", database.location, "apple").stderr == f"No hit in what could be read.\n{caveat}\n"
    partial = cli("search", database.location, "pear", "--json")
    assert ([hit["thread_id"] for hit in json.loads(partial.stdout)], partial.stderr) == (["plain"], f"{caveat}\n")
    assert cli("search", database.location, "apple", "--thread", "plain").stderr == "Nothing found.\n"
    screen = drive(explorer_on(database.location), "F", Type("apple"), "enter", See(caveat), See("No hit in what"))
    assert "Nothing found" not in screen


def test_what_other_processes_could_not_read_is_counted(sqlite_database, cli):
    sqlite_database.saver.serde = EncryptedSerializer(Reversing())
    graph = zoo.linear(sqlite_database.saver)
    for number in range(BATCH + 1):
        graph.invoke(TOPIC, config(f"t{number}"), durability="exit")
    assert f"encrypted values in {BATCH + 1} threads, such as" in cli("search", sqlite_database.location, "x").stderr

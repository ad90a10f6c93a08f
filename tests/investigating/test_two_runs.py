import pytest
from deepagents import create_deep_agent
from hypothesis import given
from hypothesis import strategies as st

import explorer
from explorer.analysis.diff import diff_runs
from explorer.analysis.word_diff import word_diff
from explorer.display.text_changes import changed_lines, changes_in_long_text
from explorer.values.paths import format_path
from tests.actions import deep_files
from tests.support.databases import config

SAID = "After a long look at all the filings, revenue was {} in the last quarter."


@pytest.fixture
def runs(database):
    graph = deep_files.reporter(database.saver)
    for thread_id, amount in (("a", "$9M"), ("same", "$9M"), ("b", "$90M")):
        graph.invoke({"messages": [{"role": "user", "content": SAID.format(amount)}]}, config(thread_id))
    return graph


def test_two_threads_differ_only_in_what_was_said(runs, database, cli):
    command = ("diff", database.location, "a", "--with")
    assert cli.json(*command, "same") == []
    assert "Ids, timings and usage are not compared." in cli(*command, "same").stdout
    assert [(d["kind"], d["path"], d["after"]) for d in cli.json(*command, "b")] == [
        ("changed", f"messages[{n}].content", SAID.format("$90M")) for n in (0, 7)
    ]
    assert "was [-$9M-]{+$90M+} in" in cli(*command, "b").stdout
    assert "nowhere" in cli.refusal(*command, "nowhere")
    assert "--with" in cli.refusal("diff", database.location, "a")


def test_steps_of_two_threads(runs, database, cli):
    with explorer.open(database.location) as db:
        one, other = db.history("a"), db.history("same")
        [added] = one.diff(one[2], other.head)
        assert (added.path, added.after) == (("messages", 7), other.head.values["messages"][7])
        assert [found.kind for found in one.diff(other.head, one[2])] == ["removed"]
        steps = (one.head.checkpoint_id, other[2].checkpoint_id)
    assert [d["kind"] for d in cli.json("diff", database.location, "a", *steps, "--with", "same")] == ["removed"]


def test_two_branches_are_two_runs_and_one_branch_is_exact(runs, database, cli):
    states = list(runs.get_state_history(config("a")))
    runs.invoke(None, states[-3].config)
    old, new = (state.config["configurable"]["checkpoint_id"] for state in (states[0], runs.get_state(config("a"))))
    assert cli.json("diff", database.location, "a", old, new) == []

    last = runs.get_state(config("a")).values["messages"][-1].model_copy(update={"response_metadata": {"id": "x"}})
    edited = runs.update_state(config("a"), {"messages": [last]}, "model")["configurable"]["checkpoint_id"]
    for steps in ([edited], [new, edited], [edited, new]):
        assert "messages[7].response_metadata.id" in [
            d["path"] for d in cli.json("diff", database.location, "a", *steps)
        ]


def message(role, content="", **fields):
    return {"type": role, "content": content, **fields}


def call(call_id, **arguments):
    return message("ai", tool_calls=[{"name": "find", "id": call_id, "args": arguments}])


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ([call("1", id=7)], [call("2", id=8)], ["changed [0].tool_calls[0].args.id"]),
        ([message("ai", [{"type": "tool_use", "id": "1"}])], [message("ai", [{"type": "tool_use", "id": "2"}])], []),
        (
            [message("ai", "No.")],
            [call("1"), message("tool", "x"), message("ai", "Yes.")],
            ["added [0]", "added [1]", "changed [2].content"],
        ),
        ([message("human", "a")], [message("ai", "a")], ["removed [0]", "added [0]"]),
        (
            message("ai", response_metadata={"finish_reason": "stop", "created": 1}),
            message("ai", response_metadata={"finish_reason": "length", "created": 2}),
            ["changed response_metadata.finish_reason"],
        ),
        ({"order": {"id": 1}}, {"order": {"id": 2}}, ["changed order.id"]),
        ([message("remove", id="1")], [message("remove", id="2")], ["removed [0]", "added [0]"]),
    ],
)
def test_only_noise_is_left_out(before, after, expected):
    assert [f"{found.kind} {format_path(found.path)}" for found in diff_runs(before, after)] == expected


@given(*[st.text("ab $9.\n", max_size=60)] * 2)
def test_a_word_diff_holds_both_texts(before, after):
    before, after = (f"{'shared words ' * 5}{text}" for text in (before, after))
    pieces = word_diff(before, after)
    assert ["".join(text for mark, text in pieces if mark != other) for other in "+-"] == [before, after]


def test_changed_words_stand_out_of_a_long_paragraph():
    around = " ".join(f"w{n}" for n in range(500))
    [line] = changed_lines(f"{around} $9M {around}", f"{around} $90M {around}", 200)
    assert "w499 [-$9M-]{+$90M+} w0" in line.plain
    assert [line.plain for line in changed_lines("all of this", "something else\x1b", 80)] == [
        "- all of this",
        "+ something else␛",
    ]


def test_a_new_line_is_marked_whole():
    lines = changed_lines("It was $9M in all.\nEnd", "It was $90M in all.\nA new line.\nEnd", 80)
    assert [line.plain for line in lines] == ["~ It was [-$9M-]{+$90M+} in all.", "+ A new line.", "  End"]


def test_a_rehearsal_shows_the_change_at_the_end_of_a_long_file():
    start = "A line.\n" * 100
    assert changes_in_long_text(f"{start}It was $9M.", f"{start}It was $90M.").plain == "It was [-$9M-]{+$90M+}."


def test_long_results_that_deep_agents_moved_to_files_are_compared_by_content(sqlite_database, cli):
    def search(query: str):
        """Searches."""
        return "A long line of results.\n" * 9000 + ending

    graph = create_deep_agent(deep_files.Turns(turns=[[("search", {"query": "q"})]]), [search])
    graph.checkpointer = sqlite_database.saver
    for thread_id in ("a", "same", "b"):
        ending = "$90M" if thread_id == "b" else "$9M"
        graph.invoke({"messages": [{"role": "user", "content": "Search"}]}, config(thread_id))
    command = ("diff", sqlite_database.location, "a", "--with")
    assert cli.json(*command, "same") == []
    found = cli.json(*command, "b")
    assert sorted(each["kind"] for each in found if "large_tool_results" in each["path"]) == ["added", "removed"]
    [said] = (each for each in found if each["path"] == "messages[2].content")
    assert said["after"] == cli.json("show", sqlite_database.location, "b")["values"]["messages"][2]["content"]

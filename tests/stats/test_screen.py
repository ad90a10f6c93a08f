"""Stats, token totals and reports on the real screen."""

from tests.stats.graphs import BILL, deep_agent, sleeper
from tests.support.databases import config
from tests.support.screen import Miss, See, Type, drive, explorer_on

HELLO = {"messages": [{"role": "user", "content": "hi"}]}


def test_stats_of_one_thread_of_all_and_of_the_filtered(sqlite_database):
    for thread in ("quiet-1", "quiet-2"):
        sleeper(sqlite_database.saver).invoke({"trouble": ""}, config(thread))
    deep_agent(sqlite_database.saver).invoke(HELLO, config("deep"))
    tokens = sum(read + written for _, read, written in BILL)
    drive(
        explorer_on(sqlite_database.location),
        *("S", See("Stats of deep"), See(f"{tokens:,} tokens"), See("researcher › model"), See("█")),
        *("S", See("Stats of all threads"), See("3 threads · "), "escape"),
        *("/", Type("quiet"), "enter", "S", See("Stats of 2 filtered threads"), See("6 node runs"), Miss("Tokens")),
        size=(100, 30),
    )


def test_the_palette_saves_a_report_and_overwrites_nothing(sqlite_database, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sleeper(sqlite_database.saver).invoke({"trouble": "ask"}, config())
    save = ("ctrl+p", Type("save a report"), See("Write a report on"), "enter", See("t.html"), "enter")
    copy = ("ctrl+p", Type("copy a report"), See("conversation as Markdown"), "enter", See("characters"))
    app = explorer_on(sqlite_database.location, thread="t")
    drive(app, *save, See("Wrote the report"), *save, See("File exists"), "escape", *copy)
    assert (tmp_path / "t.html").read_text("utf-8").startswith("<!doctype html>")
    assert app.clipboard.startswith("# LangGraph thread `t`: interrupted")


def spelled(calls):
    return f"{sum(call[1] for call in calls):,} in, {sum(call[2] for call in calls):,} out"


def test_token_totals_include_subagents(database):
    deep_agent(database.saver).invoke(HELLO, config())
    subagents = [call for call in BILL if call[0] == "small"]
    total = f"tokens {spelled(BILL)} (subagents: {spelled(subagents)})"
    drive(explorer_on(database.location, thread="t"), "4", See(total))

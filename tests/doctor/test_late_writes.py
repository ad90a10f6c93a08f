"""A worker that was still running stored its writes after the thread had been deleted."""

from tests.doctor import graphs
from tests.doctor.support import attempt
from tests.support.databases import config


def test_size_names_them_and_prune_frees_them(app):
    app.use(graphs.asking)
    for thread in "tu":
        attempt(app, {"log": []}, thread)
    head, kept = app.saver.get_tuple(config()), app.rows("u")
    app.saver.delete_thread("t")
    app.saver.put_writes(head.config, [("x", "private " * 50_000)], "late-task")

    assert list(app.cli.json("size", app.location)["leftovers"]) == ["t"]
    assert "late writes of 1 deleted thread" in app.cli("size", app.location).stdout
    assert app.cli.json("prune", app.location, "--older-than", "1h", "--yes")["plan"]["threads"] == []
    pruned = app.cli.json("prune", app.location, "--older-than", "0s", "--yes")["pruned"]
    assert (pruned["threads"], pruned["moved"]) == (1, [])
    assert (app.cli.json("size", app.location)["leftovers"], app.rows("u")) == ({}, kept)

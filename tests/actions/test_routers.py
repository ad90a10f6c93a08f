"""After a router has raised, `resume` runs what the application would have run, and takes no route twice."""

import itertools

import pytest
from langgraph.checkpoint.memory import InMemorySaver

from tests.actions.routed import routed
from tests.support.databases import config
from tests.support.releases import python_of


def shaped(routers, goto="", edge="", ends=False):
    return {"routers": routers, "goto": goto, "edge": edge, "ends": ends}


@pytest.fixture
def stuck(monkeypatch):
    def run(app, shape, *troubles):
        """One failed run for each of the troubles."""
        app.graph, app.spec = routed(app.saver, config(**shape)), f"{routed.__module__}:routed"
        for turn, trouble in enumerate(troubles):
            with monkeypatch.context() as patch, pytest.raises(RuntimeError, match="is down"):
                patch.setenv("TROUBLE", trouble)
                # Where one task fails, LangGraph does not store what the other still does.
                patch.setattr("langgraph.pregel._runner._should_stop_others", lambda *_, **__: False)
                app.invoke(None if turn else {"log": []}, **shape)
        return app

    return run


def untroubled(shape):
    return routed(InMemorySaver(), config(**shape)).invoke({"log": []}, config())["log"]


SHAPES = [
    shaped("x y"),
    shaped("x y", ends=True),
    shaped("send send"),
    shaped("end send x", edge="y"),
    shaped("send y", edge="y", goto="x"),
    shaped("y", goto="x"),
    shaped("y", goto="x", ends=True),
    shaped("x", goto="send"),
    shaped("send", goto="x", edge="x"),
]
FAILURES = [(shape, f"router{n}") for shape in SHAPES for n in range(len(shape["routers"].split()))]


@pytest.mark.parametrize(("failure", "sibling"), [*itertools.product(FAILURES, ["", "beside"])], ids=str)
def test_every_route_is_taken_once(local_app, stuck, failure, sibling):
    shape, router = failure
    app = stuck(local_app, shape, f"{router} {sibling}")
    app.do("resume")
    assert (app.values()["log"], sorted(app.ran())) == (untroubled(shape), sorted(untroubled(shape)[1:]))


@pytest.mark.parametrize("sibling", ["", "beside"])
@pytest.mark.parametrize("shape", SHAPES[:5], ids=str)
def test_a_router_that_fails_after_its_node_had_is_found(local_app, stuck, shape, sibling):
    app = stuck(local_app, shape, f"pay {sibling}", f"router1 {sibling}")
    app.do("resume")
    assert app.values()["log"] == untroubled(shape)


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_an_error_that_the_node_got_over_adds_no_route(local_app, stuck, shape):
    app = stuck(local_app, shape, "pay beside", "beside")
    assert "The router" not in app.words("resume")
    app.do("resume")
    assert app.values()["log"] == untroubled(shape)


def test_the_order_of_the_rows_tells_a_goto_from_a_routers_earlier_word(app, stuck):
    stuck(app, shaped("y", goto="x"), "router0 beside").do("resume")
    assert sorted(app.ran()) == ["x", "y"]


def test_a_router_that_had_decided_is_held_to_its_word(app, stuck):
    stuck(app, shaped("x"), "pay beside", "beside").spec = f"{routed.__module__}:says_y"
    app.do("resume")
    assert app.ran() == ["x"]


def test_a_first_router_is_held_to_its_word_where_the_rows_show_that_it_had_decided(local_app, stuck):
    stuck(local_app, shaped("send y", edge="x"), "router1").spec = f"{routed.__module__}:says_z_y"
    local_app.do("resume")
    assert sorted(local_app.ran()) == ["x", "y", "z", "z"]


def test_a_route_that_nothing_explains_is_refused(local_app, stuck):
    stuck(local_app, shaped("x y"), "router1").spec = f"{routed.__module__}:says_z_y"
    assert "the route to x is stored, but no router takes it now" in local_app.refused("resume")
    local_app.do("resume", "--result", 'pay={"log": ["pay"]}')
    assert sorted(local_app.ran()) == ["y", "z"]


def test_a_fork_takes_the_missing_routes_too(local_app, stuck):
    stuck(local_app, shaped("send y"), "router1").do("fork", "--set", "topic=new", "--run")
    assert sorted(local_app.ran()) == ["y", "z", "z"]


@pytest.mark.parametrize("release", ["1.0.0", "1.1"])
def test_earlier_releases_take_every_route_once(local_app, stuck, release):
    stuck(local_app, shaped("send y", goto="x"), "router1 beside").do("resume", "--python", python_of(release))
    assert sorted(local_app.ran()) == ["x", "y", "z", "z"]

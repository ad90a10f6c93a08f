"""What the server tells of a graph: its nodes, edges, breakpoints and schemas."""

from functools import cached_property
from typing import Any
from urllib.parse import quote

from explorer.errors import BadInput, NotFound
from explorer.runner.candidates import GraphNeeded
from explorer.storage.server.client import Client, Declined

_LISTED = 100


class ServedGraph:
    def __init__(self, client: Client, assistant_id: str) -> None:
        self._client, self.assistant_id = client, assistant_id

    def _get(self, part: str = "") -> dict[str, Any]:
        """Empty where the server cannot tell, or our role may not ask."""
        try:
            return self._client.get(f"/assistants/{quote(self.assistant_id, safe='')}{part}", dict[str, Any])
        except Declined:
            return {}

    @cached_property
    def _assistant(self) -> dict[str, Any]:
        return self._get()

    @cached_property
    def _drawing(self) -> dict[str, Any]:
        return self._get("/graph")

    @cached_property
    def _schemas(self) -> dict[str, Any]:
        return self._get("/schemas")

    @property
    def name(self) -> str:
        return str(self._assistant.get("graph_id") or self.assistant_id)

    def is_called(self, name: str) -> bool:
        return name in (self.assistant_id, self.name, self._assistant.get("name"))

    @property
    def nodes(self) -> list[str]:
        return [str(node["id"]) for node in self._drawing.get("nodes", ())]

    def require_nodes(self, names: list[str]) -> None:
        if unknown := [name for name in names if self.nodes and name not in self.nodes]:
            own = ", ".join(name for name in self.nodes if not name.startswith("__"))
            raise NotFound(f"The graph has no node {unknown[0]!r}. It has {own}.")

    def targets(self, node: str, *, conditional: bool) -> set[str]:
        """A conditional edge is a router's, or a `Command(goto=…)` that the node declares."""
        edges = self._drawing.get("edges", ())
        return {e["target"] for e in edges if e["source"] == node and bool(e.get("conditional")) == conditional}

    def breakpoints(self, when: str) -> list[str]:
        """`when` is "before" or "after"."""
        nodes = self._drawing.get("nodes", ())
        return [node["id"] for node in nodes if when in (node.get("metadata") or {}).get("__interrupt", "")]

    def fields(self, schema: str) -> dict[str, Any] | None:
        """Of the "input" or the "state". None if unknown."""
        found = self._schemas.get(f"{schema}_schema") or {}
        if isinstance(reference := found.get("$ref"), str):
            found = found.get("$defs", {}).get(reference.rpartition("/")[2], {})
        return found.get("properties") or None


def graph_for_new_thread(client: Client, name: str | None) -> ServedGraph:
    """`name` is that of a graph or an assistant, or an assistant's id."""
    listed = client.post("/assistants/search", list[dict[str, Any]], limit=_LISTED)
    if name and len(listed) == _LISTED:
        listed += client.post("/assistants/search", list[dict[str, Any]], limit=_LISTED, graph_id=name)
    is_plain = [each for each in listed if (each.get("metadata") or {}).get("created_by") == "system"] or listed
    if name is None and len(is_plain) != 1:
        raise GraphNeeded(sorted({each["graph_id"] for each in listed}), {"The server": "it has no graph"})
    found = [each for each in is_plain if name in (None, each["graph_id"])]
    found = found or [each for each in listed if name in (each["assistant_id"], each.get("name"))]
    if not found:
        graphs = ", ".join(sorted({each["graph_id"] for each in listed}))
        raise NotFound(f"The server has no graph or assistant {name!r}. It has {graphs}.")
    if len(ids := sorted({each["assistant_id"] for each in found})) > 1:
        raise BadInput(f"Several assistants are called {name!r}. Name one by its id: {', '.join(ids)}.")
    return ServedGraph(client, ids[0])

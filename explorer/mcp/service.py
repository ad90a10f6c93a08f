"""Answers each call of a tool. It blocks, and knows nothing of the protocol."""

import logging
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import jsonschema

from explorer.api.masked import KnownSecrets
from explorer.errors import BadInput, Refusal, Unsupported
from explorer.mcp.calls import Call
from explorer.mcp.paging import Page, Pages
from explorer.mcp.remedies import refused
from explorer.mcp.tools import ACTING, READING, Tool

if TYPE_CHECKING:
    from explorer.mcp.acting.actions import Actions


class Service:
    def __init__(self, location: str, actions: "Actions | None" = None) -> None:
        """Without `actions` it only reads."""
        self._location, self._actions = location, actions
        self._secrets, self._pages = KnownSecrets(), Pages()
        self.tools = {tool.name: tool for tool in READING}
        if actions:
            self.tools |= {tool.name: tool._replace(run=getattr(actions, tool.name)) for tool in ACTING}

    def new_call(self) -> Call:
        return Call(self._location, self._secrets)

    def answer(self, call: Call, name: str, arguments: Mapping[str, Any]) -> Page:
        try:
            tool = self._tool(name)
            given = _checked(tool, arguments)
            return self._pages.first(call, tool.run(call, **given)) if tool.run else self._pages.more(**given)
        except Refusal as refusal:
            reply = refused(call.masker, refusal)
        except Exception as error:
            logging.getLogger(__name__).exception("%s failed", name)
            cause = f"forge-explorer itself failed, and the server's log says where: {type(error).__name__}."
            reply = refused(call.masker, Unsupported(cause))
        call.close()
        return self._pages.first(self.new_call(), reply)

    def _tool(self, name: str) -> Tool:
        if name in self.tools:
            return self.tools[name]
        if any(tool.name == name for tool in ACTING):
            raise Unsupported("This server only reads. Its user can restart it with --allow-run.")
        raise BadInput(f"There is no such tool. There are {', '.join(self.tools)}.")

    def close(self) -> None:
        if self._actions:
            self._actions.close()
        self._pages.close()


def _checked(tool: Tool, arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Some models send null for each argument that they leave out."""
    given = {key: value for key, value in arguments.items() if value is not None}
    if unknown := sorted(given.keys() - tool.properties.keys()):
        raise BadInput(
            f"{tool.name} has no argument {', '.join(unknown)[:200]}. It takes {', '.join(tool.properties)}."
        )
    if error := jsonschema.exceptions.best_match(jsonschema.Draft202012Validator(tool.schema).iter_errors(given)):
        raise BadInput(f"{'.'.join(map(str, error.absolute_path)) or tool.name}: {error.message}.")
    return {key: int(value) if tool.properties[key].get("type") == "integer" else value for key, value in given.items()}

"""The protocol, over standard input and output. The SDK keeps both to itself, so no stray print can reach them."""

import threading
from importlib.metadata import version
from typing import Any

import anyio
import anyio.to_thread
from mcp import types
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server

from explorer.mcp.service import Service
from explorer.mcp.tools import INSTRUCTIONS, Tool

_HEARTBEAT = 5  # seconds; some clients give up on a call that stays silent
_READS = types.ToolAnnotations(read_only_hint=True, open_world_hint=False)
_ANNOTATIONS = {
    # It writes nothing, but importing the graph runs the application's modules.
    "rehearse": types.ToolAnnotations(read_only_hint=False, destructive_hint=False, open_world_hint=True),
    "carry_out": types.ToolAnnotations(read_only_hint=False, destructive_hint=True, open_world_hint=True),
}


def serve(service: Service) -> None:
    """Returns when the client has gone, and leaves no worker behind."""
    try:
        anyio.run(_serve, service)
    except* BrokenPipeError:
        pass  # the client went away before its reply
    finally:
        service.close()


def _described(tool: Tool) -> types.Tool:
    annotations = _ANNOTATIONS.get(tool.name, _READS)
    return types.Tool(name=tool.name, description=tool.description, input_schema=tool.schema, annotations=annotations)


async def _serve(service: Service) -> None:
    async def list_tools(*_: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=list(map(_described, service.tools.values())))

    async def call_tool(
        context: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        call = service.new_call()
        async with anyio.create_task_group() as group:
            group.start_soon(_beat, context)
            try:
                page = await anyio.to_thread.run_sync(
                    service.answer, call, params.name, params.arguments or {}, abandon_on_cancel=True
                )
            except anyio.get_cancelled_exc_class():
                threading.Thread(target=call.cancel, daemon=True).start()  # it may wait for a worker to end
                raise
            group.cancel_scope.cancel()
        return types.CallToolResult(content=[types.TextContent(type="text", text=page.text)], is_error=page.is_error)

    server = Server(
        "forge-explorer",
        version=version("forge-explorer"),
        instructions=INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )
    async with stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())


async def _beat(context: ServerRequestContext[Any]) -> None:
    seconds = 0
    while True:
        await anyio.sleep(_HEARTBEAT)
        await context.session.report_progress(seconds := seconds + _HEARTBEAT)

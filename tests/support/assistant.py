"""The SDK's own client, on a `forge-explorer mcp` process."""

import os
import re
import sys
from contextlib import contextmanager

from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

_FENCED = re.compile(r"<(stored-[0-9a-f]{6})>\n(.*)</\1>(.*)", re.DOTALL)


def split(text):
    """What is inside the fence, and the server's own words after it."""
    found = _FENCED.fullmatch(text)
    return (found[2], found[3]) if found else ("", text)


def cursor_in(text):
    found = re.search(r'more\(cursor="(\w+)"\)', split(text)[1])
    return found and found[1]


class Assistant:
    def __init__(self, portal, client):
        self.portal, self.client = portal, client

    def tools(self):
        return {tool.name: tool for tool in self.portal.call(self.client.list_tools).tools}

    def start(self, name, /, **arguments):
        """A future. Cancelling it cancels the call."""
        return self.portal.start_task_soon(self.client.call_tool, name, arguments)

    def __call__(self, name, /, **arguments):
        result = self.start(name, **arguments).result()
        assert not result.is_error, result.content[0].text
        return result.content[0].text

    def error(self, name, /, **arguments):
        result = self.start(name, **arguments).result()
        assert result.is_error, result.content[0].text
        return result.content[0].text

    def pages(self, name, /, chars=None, **arguments):
        yield (page := self(name, **arguments))
        while cursor := cursor_in(page):
            yield (page := self("more", cursor=cursor, chars=chars))

    def whole(self, name, /, **arguments):
        return "".join(split(page)[0] for page in self.pages(name, **arguments))

    def plan(self, action, thread, **arguments):
        rehearsal = self("rehearse", action=action, thread=thread, **arguments)
        return re.search(r'carry_out\(plan="(\w+)"\)', split(rehearsal)[1])[1]

    def do(self, action, thread, **arguments):
        return self.whole("carry_out", plan=self.plan(action, thread, **arguments))


@contextmanager
def assistant_on(*arguments, cwd=None, **options):
    command = ["-m", "explorer", "mcp", *map(str, arguments)]
    server = StdioServerParameters(command=sys.executable, args=command, cwd=cwd, env=dict(os.environ))
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(Client(server, **options)) as client:
        yield Assistant(portal, client)

"""Each MCP tool's time and result size, against the command that gives the same facts as a process of its own.

A tool's figures are those of its first page, through the SDK's client. Its time is the median of three calls.

Usage: python -m benchmarks.mcp FOLDER [NAME]…
"""

import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import anyio
from mcp import Client, StdioServerParameters

import explorer
from benchmarks.files import SUBJECTS, Subject
from benchmarks.measure import ROOT, compile_bytecode


def pairs(subject: Subject, path: Path) -> Iterator[tuple[str, dict[str, Any], list[str]]]:
    """A tool, its arguments, and the command's."""
    thread, place = subject.thread_id, {"thread": subject.thread_id}
    with explorer.open(path) as database:
        head = database.thread(thread).head.checkpoint_id
    yield "threads", {}, ["threads"]
    yield "overview", {}, ["threads", "--group"]
    yield "explain", place, ["report", thread]
    yield "history", place, ["history", thread]
    yield "read", place | {"path": subject.path}, ["show", thread, "--json"]
    yield "diff", place, ["diff", thread, head]
    yield "blame", place | {"path": subject.path}, ["blame", thread, subject.path]
    yield "search", place | {"text": subject.word}, ["search", subject.word, "--thread", thread]
    yield "search", {"text": "no such text"}, ["search", "no such text"]


def as_process(path: Path, name: str, *arguments: str) -> tuple[float, int]:
    began = time.perf_counter()
    command = [sys.executable, "-m", "explorer", name, str(path), *arguments]
    ran = subprocess.run(command, cwd=ROOT, capture_output=True, check=True)
    return time.perf_counter() - began, len(ran.stdout)


async def measure(subject: Subject, path: Path) -> None:
    began = time.perf_counter()
    server = StdioServerParameters(command=sys.executable, args=["-m", "explorer", "mcp", str(path)], cwd=ROOT)
    async with Client(server) as client:
        listed = (await client.list_tools()).model_dump_json(exclude_none=True)
        print(f"{subject.name}: ready in {time.perf_counter() - began:.2f} s, {len(listed):,} B of tool definitions")
        for tool, arguments, command in pairs(subject, path):
            samples = []
            for _ in range(3):
                began = time.perf_counter()
                result = await client.call_tool(tool, arguments)
                samples.append(time.perf_counter() - began)
            text = result.content[0].text
            if result.is_error:
                raise SystemExit(f"{tool} failed:\n{text}")
            seconds, size = statistics.median(samples), len(text.encode())
            their_seconds, their_size = as_process(path, *command)
            label = tool if tool != "search" or "thread" in arguments else "search, no hit"
            print(
                f"  {label:<15}{seconds * 1000:>7.0f} ms{size:>7,} B   {command[0]:<8}{their_seconds * 1000:>7.0f} ms"
                f"{their_size:>12,} B   {their_seconds / seconds:>6.1f}× as fast"
            )


if __name__ == "__main__":
    compile_bytecode()
    for each in SUBJECTS:
        if each.name in sys.argv[2:] or not sys.argv[2:]:
            anyio.run(measure, each, Path(sys.argv[1], f"{each.name}.db").absolute())

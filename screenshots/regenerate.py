"""Runs the guide's agent, the demo and a Deep Agent, plays them with key presses, and saves what the app shows.

Usage: uv run python -m screenshots.regenerate   (needs Debian's librsvg2-bin and fonts-firacode)
"""

import asyncio
import contextlib
import io
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image

from tests.support.screen import Miss, See, explorer_on, play

FOLDER = Path(__file__).resolve().parent
STILL, FILM = (132, 30), (132, 36)
REHEARSED, TRIED = See("nothing has been written yet"), See("Today's code")

# Each picture of the guide's agent is its thread, and its key presses.
SHOP = {
    "threads": ("order-7", [See("unanswered")]),
    "timeline": ("order-8", ["4", See("[3]")]),
    "approval": ("order-9", ["a", See("reject")]),
    "rehearsal": ("order-10", ["M", REHEARSED]),
}


def edit(old, new):
    return lambda _: Path("agent.py").write_text(Path("agent.py").read_text().replace(old, new))


# Each scene is its key presses, and how many seconds it stays.
SCENES = [
    (["enter j j j j"], 4),
    (["enter", See("read_filing"), "j"], 3),
    (["T", REHEARSED], 3),
    (["enter", TRIED, "p", See("What the model is sent")], 4.5),
    (["p w", See("again at each save"), TRIED], 2.5),
    ([edit("in one sentence.", "in one sentence. Check the unit."), See("$90M")], 6),
    (["escape", Miss("Today's code"), "escape escape escape escape j o", See("KeyError")], 3),
    (["T", REHEARSED, "enter", TRIED], 4),
    (["c", See("Keep this step"), "enter", See("now a test")], 5),
]


def picture(app, width):
    svg = re.sub(r"@font-face\s*\{.*?\}", "", app.export_screenshot(), flags=re.DOTALL)
    for folder in (tempfile.gettempdir(), FOLDER.parent, Path.home()):
        assert f"{folder}/" not in svg, f"The picture shows {folder}."
    svg = svg.replace("<svg ", '<svg xml:space="preserve" ', 1)
    png = subprocess.check_output(["rsvg-convert", "--width", str(width), "-b", "#14161c"], input=svg.encode())
    return Image.open(io.BytesIO(png)).convert("RGB").quantize(255, Image.Quantize.FASTOCTREE, dither=Image.Dither.NONE)


async def still(name, app, script, size=STILL):
    async with app.run_test(size=size) as pilot:
        await play(pilot, script)
        await pilot.pause(0.5)
        picture(app, 10 * size[0]).save(FOLDER / f"{name}.png", optimize=True)


async def film():
    """Plays the README's animation, on the Deep Agent in the current folder."""
    app, frames = explorer_on("analyst.db", graph="agent.py:graph", python=".venv/bin/python"), []
    async with app.run_test(size=FILM) as pilot:
        for script, seconds in SCENES:
            await play(pilot, script)
            await pilot.pause(0.5)
            frames.append((picture(app, 1200), seconds))
    (first, *rest), seconds = zip(*frames, strict=True)
    durations = [1000 * length for length in seconds]
    first.save(FOLDER / "try-loop.gif", save_all=True, append_images=rest, duration=durations, loop=0)
    frames[5][0].save(FOLDER / "try.png", optimize=True)


@contextlib.contextmanager
def project(*files):
    """A new current folder with these files, so that the pictures show only relative paths."""
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        Path(".venv").symlink_to(sys.prefix)
        for file in files:
            shutil.copy(file, ".")
        yield


if __name__ == "__main__":
    with project(*(FOLDER.parent / "examples/shop" / name for name in ("agent.py", "record.py", "langgraph.json"))):
        subprocess.run([sys.executable, "record.py"], check=True)
        for title, (thread, script) in SHOP.items():
            asyncio.run(still(title, explorer_on("app.db", thread=thread, python=".venv/bin/python"), script))
    with project():
        subprocess.run([sys.executable, "-m", "forge.demo", "forge-demo.db"], check=True)
        demo = explorer_on("forge-demo.db", thread="forge-issue-46", is_demo=True)
        asyncio.run(still("graph", demo, ["6 j"], (160, 45)))
    with project():
        shutil.copy(FOLDER / "analyst.py", "agent.py")
        subprocess.run([sys.executable, "agent.py"], check=True)
        asyncio.run(film())

"""Runs the demo and a Deep Agent, plays them with key presses, and saves what the app shows.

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

from tests.support.screen import Miss, See, Type, explorer_on, play

FOLDER = Path(__file__).resolve().parent
WIDE, NARROW, FILM = (160, 45), (80, 24), (132, 36)
CORRECTION = ["G k k k f", See("Set plan"), "j j j enter", Type("tally/report.py")]

STILLS = {
    "overview": (WIDE, "forge-issue-46", ["4 j j"]),
    "stuck": (WIDE, "forge-issue-47", []),
    "diff": (WIDE, "forge-issue-42", ["3 j j m g"]),
    "graph": (WIDE, "forge-issue-43", ["6 j"]),
    "fork": (WIDE, "forge-issue-43", CORRECTION),
    "rehearsal": (WIDE, "forge-issue-43", [*CORRECTION, "enter", See("Will run")]),
    "narrow": (NARROW, "forge-issue-44", []),
}
REHEARSED, TRIED = See("nothing has been written yet"), See("Today's code")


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
    svg = svg.replace("<svg ", '<svg xml:space="preserve" ', 1)
    png = subprocess.check_output(["rsvg-convert", "--width", str(width), "-b", "#14161c"], input=svg.encode())
    return Image.open(io.BytesIO(png)).convert("RGB").quantize(255, Image.Quantize.FASTOCTREE, dither=Image.Dither.NONE)


def demo_app(path, thread=None):
    app = explorer_on(path, thread=thread, is_demo=True)
    app.database.store.name = path.name
    return app


async def still(path, name, size, thread, script):
    app = demo_app(path, thread)
    async with app.run_test(size=size) as pilot:
        await play(pilot, script)
        picture(app, 10 * size[0]).save(FOLDER / f"{name}.png", optimize=True)


async def film():
    """Plays the loop of the guide, on the Deep Agent in the current folder."""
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


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        demo = Path(scratch) / "forge-demo.db"
        subprocess.run([sys.executable, "-m", "forge.demo", demo], check=True)
        for title, arguments in STILLS.items():
            asyncio.run(still(demo, title, *arguments))
        with contextlib.chdir(scratch):
            shutil.copy(FOLDER / "analyst.py", "agent.py")
            Path(".venv").symlink_to(sys.prefix)
            subprocess.run([sys.executable, "agent.py"], check=True)
            asyncio.run(film())

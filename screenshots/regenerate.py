"""Runs the demo, plays it with key presses, and saves what the app shows.

Usage: uv run python -m screenshots.regenerate   (needs Debian's librsvg2-bin and fonts-firacode)
"""

import asyncio
import io
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image

from tests.support.screen import Miss, See, Type, explorer_on, play, screen_text

FOLDER = Path(__file__).parent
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
# Each scene is its key presses, and how many seconds it stays. RUN films a run until it ends.
RUN = object()
SCENES = [
    ([], 3),
    (["r", See("Will run")], 3.5),
    (RUN, 2.5),
    (["escape j j j j"], 2.5),
    (["enter G k k k"], 1.5),
    (["f", See("Set plan"), "j j j enter"], 2),
    ([Type("tally/report.py")], 1.5),
    (["enter", See("Will run")], 4),
    (RUN, 4),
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


async def film(path):
    app, frames = demo_app(path), []
    async with app.run_test(size=FILM) as pilot:
        for script, seconds in SCENES:
            if script is RUN:
                await play(pilot, ["enter", See("running")])
                while "x stop" in screen_text(app):
                    frames.append((picture(app, 1200), 0.7))
                    await pilot.pause(0.05)
            await play(pilot, [Miss("x stop")] if script is RUN else script)
            await pilot.pause(0.5)  # the thread list follows at its next poll
            frames.append((picture(app, 1200), seconds))
    (first, *rest), seconds = zip(*frames, strict=True)
    durations = [1000 * length for length in seconds]
    first.save(FOLDER / "resume-and-fork.gif", save_all=True, append_images=rest, duration=durations, loop=0)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        demo = Path(scratch) / "forge-demo.db"
        subprocess.run([sys.executable, "-m", "forge.demo", demo], check=True)
        for title, arguments in STILLS.items():
            asyncio.run(still(demo, title, *arguments))
        asyncio.run(film(demo))

"""Shortened names can still be told apart."""

import random
import uuid

import pytest
from rich.cells import cell_len

from explorer.display.shortening import Namesakes

RANDOM = random.Random(1)
FAMILIES = {
    "batches": [f"3VERSES_1919_batch_{n:02}:{meter}" for n in range(12) for meter in ("taweel", "kamil")],
    "hooks": [
        f"{name}Middleware.{when}_{what}"
        for name in ("HumanInTheLoop", "TodoList")
        for when in ("before", "after")
        for what in ("model", "agent")
    ],
    "uuids": [str(uuid.UUID(int=RANDOM.getrandbits(128))) for _ in range(300)],
    "copies": ["a-rather-long-thread-name", "a-rather-long-thread-name-2", "a-rather-long-thread-name-2-fixed"],
    "wide": [f"日本語のとても長いスレッド名{n}番" for n in range(12)],
}


@pytest.mark.parametrize("names", FAMILIES.values(), ids=FAMILIES)
def test_names_fit_and_stay_distinct(names):
    namesakes = Namesakes(names)
    for width in range(1, 45):
        short = [namesakes.shorten(name, width) for name in names]
        assert max(map(cell_len, short)) <= width
        assert width < 10 or len(set(short)) == len(names), short


def test_whole_words_are_kept():
    batches = Namesakes(FAMILIES["batches"])
    assert batches.shorten("3VERSES_1919_batch_07:taweel", 19) == "3VERSES_1…07:taweel"
    hooks = Namesakes(["HumanInTheLoopMiddleware.after_model", "HumanInTheLoopMiddleware.before_model", "tools"])
    assert hooks.shorten("HumanInTheLoopMiddleware.after_model", 22) == "HumanInThe…after_model"
    assert Namesakes([]).shorten("summarize_conversation", 10) == "summarize…"


def test_a_sentence_skips_its_template():
    texts = [f"Write a short and friendly report about {city}" for city in ("Lisbon", "Oslo")]
    assert [Namesakes(texts).shorten_sentence(text, 20) for text in texts] == [
        "Write a short…Lisbon",
        "Write a short…Oslo",
    ]
    assert Namesakes(texts[:1]).shorten_sentence(texts[0], 20) == "Write a short and f…"

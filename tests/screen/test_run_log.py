"""What a run prints, as the Log shows it."""

import pytest

from tests.support.screen import drive, explorer_on

SAID = " ".join("word" + "s" * (n % 11) for n in range(200))


@pytest.mark.usefixtures("recorded")
@pytest.mark.parametrize("piece", [1, 7, len(SAID)])
def test_streamed_text_wraps_between_words(piece):
    def stream(app):
        log = app.browser.inspector.run_log
        for start in range(0, len(SAID), piece):
            log.add_text(SAID[start : start + piece], "", "model")
        log.add_text("x" * 200 + "\n\nlast", "", "printed")
        *said, long, rest, empty, last = log.text.split("\n")
        assert [word for line in said for word in line.split()] == SAID.split()
        assert (long + rest, empty, last) == ("x" * 200, "", "last")
        assert max(map(len, [*said, long])) == log.line_width

    drive(explorer_on("demo.db"), "8", stream)

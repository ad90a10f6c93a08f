"""The explorer as a real process on a pseudo-terminal."""

import os
import pty
import re
import select
import subprocess
import sys
import termios
import time

import psutil
import pytest

from tests.actions.test_processes import assert_gone

_MAIN = "import fcntl, termios; fcntl.ioctl(0, termios.TIOCSCTTY, 0); {}; main()"
_ESCAPES = re.compile(r"\x1b\[[0-9;?<>=$]*[a-zA-Z]|\r")


class Terminal:
    def __init__(self, project, *arguments, stdout=None, main="from explorer.cli import main"):
        self._keyboard, self.device = pty.openpty()
        termios.tcsetwinsize(self.device, (40, 140))
        self._raw, self._seen, self._family = b"", 0, set()
        with stdout.open("w") if stdout else os.fdopen(os.dup(self.device), "w") as output:
            self.process = subprocess.Popen(
                [sys.executable, "-c", _MAIN.format(main), *map(str, arguments), "--python", project.python],
                cwd=project.root,
                env={**os.environ, "TERM": "xterm", "HOME": str(project.root)},
                stdin=self.device,
                stdout=output,
                stderr=self.device,
                start_new_session=True,
            )

    @property
    def text(self):
        return _ESCAPES.sub("", self._raw.decode(errors="replace"))

    def _read(self):
        if select.select([self._keyboard], [], [], 0.05)[0]:
            self._raw += os.read(self._keyboard, 2**16)

    def read_for(self, seconds):
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            self._read()

    def skip_to(self, word, keys=""):
        """Like `see`, for a screen that paints megabytes. `keys` are pressed at once, and again now and then."""
        deadline, due = time.monotonic() + 180, 0
        while word.encode() not in self._raw:
            assert time.monotonic() < deadline and self.process.poll() is None, f"No {word!r} after:\n{self.text}"
            if time.monotonic() > due:
                self.press(keys)
                due = time.monotonic() + 30
            self._raw, self._seen = self._raw[-(2**16) :], 0
            self._read()

    def see(self, *texts):
        """Waits for each in turn. Returns all that came since the last call, up to the last of them."""
        start, deadline = self._seen, time.monotonic() + 60
        for text in texts:
            while (found := self.text.find(text, self._seen)) < 0:
                if time.monotonic() > deadline:
                    pytest.fail(f"{text!r} did not appear in:\n{self.text[start:]}")
                self._read()
            self._seen = found + len(text)
        return self.text[start : self._seen]

    def press(self, keys):
        self._family.update(psutil.Process(self.process.pid).children(recursive=True))
        os.write(self._keyboard, keys.encode())

    def type(self, line):
        self.press(line + "\n")

    def interrupt(self):
        self.press("\x03")
        return self.end()

    def end(self):
        """The exit status. No process may be left."""
        deadline = time.monotonic() + 60
        while self.process.poll() is None and time.monotonic() < deadline:
            self._read()
        assert_gone(self._family)
        return self.process.returncode

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self._keyboard)
        os.close(self.device)

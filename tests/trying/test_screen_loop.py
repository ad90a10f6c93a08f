"""Watching and pdb from the screen, on a real pseudo-terminal."""

import time

from tests.support.edited_project import EditedProject
from tests.support.terminal import Terminal


def test_the_screen_lends_its_terminal_to_pdb_and_watches(tmp_path):
    project = EditedProject(tmp_path)
    project.record()
    with Terminal(project, "runs.db") as terminal:
        terminal.see("Why?")
        for key in "\tjT":
            time.sleep(0.5)
            terminal.press(key)
        terminal.see("try it")
        terminal.press("\r")
        terminal.see("1 same")
        terminal.press("d")
        terminal.see("── reply", "(Pdb) ")
        terminal.type("p state, PRELOADED")
        terminal.see("'Why?'}, True)")
        terminal.press("\x03")
        terminal.see("Cancelled.")
        terminal.press("w")
        terminal.see("again at each save")
        project.write("helper.py", "WORD = (")
        terminal.see("SyntaxError")
        project.write("helper.py", "import time\ndef WORD(): print('hanging' + ' now'); time.sleep(600)")
        terminal.see("hanging now")
        project.write("helper.py", "WORD = 'two'")
        terminal.see("Since the last try", "same → changed")
        terminal.press("\x11")  # Ctrl-Q, with the result still open
        assert terminal.end() == 0

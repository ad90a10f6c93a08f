from tests.check import deploys
from tests.support.databases import config
from tests.support.screen import Miss, See, Type, drive, explorer_on

CHECK = ("ctrl+p", Type("check threads"), See("would strand"), "enter")


def test_the_palette_checks_what_is_filtered_and_enter_goes_to_the_step(sqlite_database):
    for thread in ("loop-1", "loop-2", "other"):
        deploys.three_rounds(sqlite_database.saver).invoke({"log": []}, config(thread))
    app = explorer_on(sqlite_database.location)
    drive(
        app,
        *("/", Type("loop"), "enter", *CHECK, See("Which graph"), Type("tests.check.deploys:two_rounds"), "enter"),
        *(See("All 2 threads fit."), "H", See("2 reroutes"), See("Today's code goes to 'done'.")),
        *("down", "enter", Miss("reroutes"), See("loop-1")),
        size=(100, 30),
    )

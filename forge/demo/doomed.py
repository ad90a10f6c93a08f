"""The process that is killed in the fan-out. It begins when a line arrives on standard input."""

import sys

from forge.checkpoint import sqlite
from forge.demo import threads

if __name__ == "__main__" and sys.stdin.readline():
    threads.hurry()
    threads.run_until_killed(sqlite(sys.argv[1]))

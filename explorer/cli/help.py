"""What `--help` prints beside the commands' own texts: the groups, the arguments' meanings, and examples."""

import inspect

import click

ARGUMENTS = {
    "db": "A SQLite file, a `langgraph dev` project's folder, or a URL.",
    "thread": "An id that `threads` lists, or the start of a UUID.",
    "checkpoint": "An id that `history` lists, or the start of it.",
    "path": "A place in the state, such as messages[-1].content.",
}
EXAMPLES = {
    "open": ["app.db --thread order-7"],
    "demo": ["--db demo.db --no-open"],
    "threads": ["app.db --status failed --since 2h", "app.db --group"],
    "search": ["app.db refund"],
    "history": ["app.db order-7"],
    "show": ["app.db order-7"],
    "doctor": ["app.db", "app.db order-10 --fix"],
    "blame": ["app.db order-8 'messages[-1]'"],
    "diff": ["app.db order-8 CHECKPOINT", "app.db order-8 --with order-10"],
    "stats": ["app.db --since 2h"],
    "report": ["app.db order-7 > order-7.md"],
    "store": ["app.db users.ada --search vegan"],
    "try": ["app.db order-7", "app.db order-8 --task model --model none", "app.db --all --node model"],
    "resume": ["app.db order-7", "app.db order-9 --answer approve", "app.db --all --failed"],
    "send": ['app.db order-8 "Where is order A7?"'],
    "fork": ["app.db order-8 CHECKPOINT --set 'messages[0].content=Where is A7?' --run"],
    "replay": ["app.db order-8 CHECKPOINT"],
    "restore": ["app.db order-8 CHECKPOINT"],
    "capture": ["app.db order-7 --to tests/test_lookup.py"],
    "check": ["app.db --since 30d"],
    "size": ["app.db"],
    "prune": ["app.db --older-than 30d", "app.db --keep 20"],
    "delete": ["app.db --where user_id=42"],
    "export": ["app.db order-7 order-7.db"],
    "mcp": ["app.db", "app.db --allow-run --graph app.py:graph"],
    "skill": [".claude/skills"],
}


def write_group(formatter: click.HelpFormatter, title: str, commands: dict[str, click.Command]) -> None:
    summaries = [
        (name, inspect.cleandoc(command.help or "").partition("\n\n")[0]) for name, command in commands.items()
    ]
    with formatter.section(title):
        formatter.write_dl([(name.ljust(7), summary) for name, summary in summaries])


def epilog(name: str, command: click.Command) -> str:
    taken = [parameter.name for parameter in command.params if isinstance(parameter, click.Argument)]
    sections = {
        "Arguments": [f"{argument.upper():<10}  {text}" for argument, text in ARGUMENTS.items() if argument in taken],
        "Examples": [f"forge-explorer {name} {example}" for example in EXAMPLES.get(name, ())],
    }
    # click leaves a paragraph unwrapped after a line with only \b.
    return "\n\n".join("\n  ".join([f"\b\n{title}:", *lines]) for title, lines in sections.items() if lines)

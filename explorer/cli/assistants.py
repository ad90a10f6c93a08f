"""`mcp` and `skill`."""

import importlib.metadata
import importlib.resources
from datetime import timedelta
from pathlib import Path

import click
from click.core import ParameterSource

import explorer
from explorer.api.actions import Settings
from explorer.cli.durations import Duration
from explorer.cli.run_options import settings_options
from explorer.errors import BadInput, CannotWrite, SetupProblem
from explorer.installing import extra_command


def _require_sdk() -> None:
    try:
        found = importlib.metadata.version("mcp")
    except importlib.metadata.PackageNotFoundError:
        raise SetupProblem(f"The MCP server needs the package mcp: {extra_command('mcp')}") from None
    if found.partition(".")[0] != "2":
        raise SetupProblem(
            f"The MCP server needs release 2 of the package mcp, and this is {found}: {extra_command('mcp')}\n"
            "If your application needs its release, install the explorer in an environment of its own."
        )


@click.command()
@click.argument("db")
@click.option("--allow-run", is_flag=True, help="Let the assistant rehearse actions and carry them out.")
@click.option("--expire", type=Duration(), default="10m", help="How long a rehearsed plan can be carried out [10m].")
@settings_options
def mcp(db: str, allow_run: bool, expire: timedelta, settings: Settings) -> None:
    """Serve the threads to a coding assistant, over MCP.

    The assistant starts this command, and talks to it over stdio. It only reads, unless you give --allow-run.
    """
    context = click.get_current_context()
    for option in () if allow_run else context.command.params:
        if option.name != "db" and context.get_parameter_source(str(option.name)) is ParameterSource.COMMANDLINE:
            raise BadInput(f"{option.opts[0]} goes only with --allow-run.")
    if not expire:
        raise BadInput("--expire must be longer than 0, or no plan could be carried out.")
    _require_sdk()
    with explorer.open(db) as database:
        from explorer.mcp.server import serve
        from explorer.mcp.service import Service

        actions = None
        if allow_run:
            from explorer.mcp.acting.actions import Actions

            actions = Actions(settings, expire)
            database.keep_libraries_loaded()
        database.store.close()  # each call opens its own, and this one would hold a connection for hours
        serve(Service(db, actions))


@click.command()
@click.argument("folder", required=False, type=click.Path(file_okay=False, path_type=Path))
def skill(folder: Path | None) -> None:
    """Install a skill that teaches an assistant these commands.

    FOLDER is where the assistant keeps its skills. Without it, the skill is printed.
    """
    text = (importlib.resources.files("explorer") / "skill" / "SKILL.md").read_bytes()
    if folder is None:
        click.echo(text, nl=False)
        return
    target = folder.expanduser() / "forge-explorer" / "SKILL.md"
    try:
        if target.exists() and target.read_bytes() != text:
            raise BadInput(f"{target} is there already, and differs. Delete it first to install this release's.")
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(text)
    except OSError as error:
        raise CannotWrite(f"{target} cannot be written: {error.strerror}.") from None
    click.echo(f"Installed {target}")

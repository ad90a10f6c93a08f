"""How to install the explorer again: with an extra, or into an application's environment."""

import sys

from explorer.worker.installing import install_command

NAME = "forge-explorer"


def extra_command(extra: str) -> str:
    return install_command(sys.executable, *own_requirement(extra))


def own_requirement(extra: str = "") -> list[str]:
    """It names where this copy came from. The bare name would fetch whatever an index holds under it."""
    import json
    from importlib.metadata import distributions

    name = f"{NAME}[{extra}]" if extra else NAME
    recorded = next(filter(None, (found.read_text("direct_url.json") for found in distributions(name=NAME))), None)
    if recorded is None:
        return [name]
    origin = json.loads(recorded)
    url = origin["url"]
    if vcs := origin.get("vcs_info"):
        url = f"{vcs['vcs']}+{url}@{vcs['commit_id']}"
    if origin.get("dir_info", {}).get("editable"):
        return ["-e", f"{url}[{extra}]" if extra else url]
    return [f"{name} @ {url}"]

"""The script that the runner starts. It loads this package without putting the folder around it on the path."""

import sys

if __name__ == "__main__":
    sys.path[:] = [entry for entry in sys.path if entry != __file__.removesuffix("launch.py")[:-1]]

    import importlib
    import importlib.machinery
    import importlib.util
    from pathlib import Path

    spec = importlib.machinery.ModuleSpec("forge_explorer_worker", None, is_package=True)
    spec.submodule_search_locations = [str(Path(__file__).parent)]
    sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    importlib.import_module(f"{spec.name}.process").main()

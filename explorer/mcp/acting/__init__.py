"""The tools that load the application's code. They exist only with `--allow-run`."""

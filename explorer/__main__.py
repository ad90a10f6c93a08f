from explorer.cli import main

main(prog_name="forge-explorer")

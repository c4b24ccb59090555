from benchgate_cli.main import main

main(prog_name="benchgate")

"""The entry point."""

from benchgate_cli.exits import fail


def run() -> None:
    try:
        from benchgate_cli.main import main  # a broken installation is no verdict either
    except BaseException as error:
        fail(error)
    main(prog_name="benchgate")


if __name__ == "__main__":
    run()

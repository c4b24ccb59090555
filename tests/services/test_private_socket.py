from pathlib import Path

from benchgate.runtime.host import private_socket


def test_a_start_removes_the_folders_of_killed_processes_and_no_other(tmp_path):
    for name in ("benchgate-host-killed", "other"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "socket").touch()
    (tmp_path / "benchgate-host-link").symlink_to("other")
    with private_socket(tmp_path) as address:
        running = Path(address.removeprefix("unix:"))
        running.touch()
        with private_socket(tmp_path):
            assert running.exists()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["benchgate-host-link", "other"]
    assert (tmp_path / "other/socket").exists()

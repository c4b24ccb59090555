"""A driver in a folder of files, as `benchgate run` would make it."""

import os

from benchgate_runner.harness import Harness


def driver_for(tmp_path, command, files, **variables):
    folder, scratch = tmp_path / "tree", tmp_path / "scratch"
    scratch.mkdir(exist_ok=True)
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    harness = Harness(command)
    return harness.driver(harness.site(folder, os.environ | variables, scratch))


def results_of(driver, *invocations):
    """The names and metrics that these commands give."""
    site = driver.site
    runs = [Harness([]).invoke(each, site.folder, site.environment) for each in invocations]
    assert not any(each.failure for each in runs)
    return {(each.name, each.metric) for run in runs for output in run.outputs for each in output.results}


def assert_turns_match_the_suite(driver):
    """Checks what all drivers promise, and returns the names."""
    suite = results_of(driver, driver.suite())
    driver.prepare()
    names = driver.names()
    assert sorted(names) == sorted({name for name, _ in suite})
    with driver.session(names, seed=1) as session:
        for name in names:
            session.enter(name)
            results = session.turn(name, 2, 3).results
            assert {(each.name, each.metric) for each in results} == {
                each for each in suite if each[0] == name
            }
            assert len(results[0].samples) == 3
    assert results_of(driver, *driver.part_of_suite(names[-1:])) == {
        each for each in suite if each[0] == names[-1]
    }
    return names

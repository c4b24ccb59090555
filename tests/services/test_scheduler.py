from benchgate.runtime.background import Scheduler

SIZES = {f"repository{number}": 1 for number in range(95)}


def test_every_repository_is_visited_at_the_start_and_then_in_turn():
    scheduler = Scheduler()
    assert scheduler.next(SIZES) == list(SIZES)
    sweeps = [scheduler.next(SIZES) for _ in range(10)]
    assert {len(each) for each in sweeps} == {10}
    assert {name for each in sweeps for name in each} == set(SIZES)


def test_a_repository_that_has_grown_is_visited_at_once_and_for_a_while():
    scheduler = Scheduler()
    scheduler.next(SIZES)
    grown = SIZES | {"repository90": 2}
    assert ["repository90" in scheduler.next(grown) for _ in range(7)] == [True] * 5 + [False] * 2


def test_a_few_repositories_are_visited_on_every_sweep():
    scheduler, sizes = Scheduler(), {"a": 1, "b": 7}
    assert all(sorted(scheduler.next(sizes)) == ["a", "b"] for _ in range(20))

"""An open alert while its owner, its settings, its machine or its branch changes."""

from tests.support.runs import edge
from tests.trends.test_alerts import OWNERS, regress


def test_a_former_owner_hears_that_its_alert_has_resolved(main):
    main.settings = OWNERS
    regress(main, "parse")
    main.subscribe("team", "--team", "parsing")
    assert main.news() == [("opened", "c20")]
    main.settings = '[owners]\nparsing = ["lex*"]'
    main.grow(1, parse=1.5)
    assert main.news() == []
    main.grow(3, parse=1.0)
    assert main.news() == [("resolved", "c20")]


def test_a_benchmark_that_has_become_report_only_alerts_no_new_subscriber(main):
    regress(main, "parse")
    main.subscribe("first")
    assert main.news("first") == [("opened", "c20")]
    main.settings = 'report_only = ["parse"]'
    main.grow(1, parse=1.5)
    main.scan()
    main.subscribe()
    assert main.news() == []


def test_a_repair_counts_on_the_machine_that_has_replaced_the_old_one(main):
    main.subscribe()
    regress(main, "parse")
    main.events()
    main.grow(12, ["box22"], parse=1.5)
    main.grow(12, ["box22"], parse=1.2)
    assert main.news() == []
    main.grow(4, ["box22"], parse=1.0)
    assert main.news() == [("resolved", "c20")]


def test_a_renamed_default_branch_keeps_its_alerts(main, client):
    main.subscribe()
    regress(main, "parse")
    main.events()
    news = []
    for numbers, level in [((26,), 1.5), ((27, 28, 29), 1.0)]:
        runs = [main.run(f"c{number}", {"parse": level}, branch="trunk") for number in numbers]
        for run in runs:
            run.header.run.revision.default_branch = "trunk"
        client.submit(runs, [edge(f"c{number}", f"c{number - 1}") for number in numbers])
        news.append([(each["type"], each["data"]["branch"]) for each in main.events()])
    assert news == [[], [("alert.resolved", "trunk")]]


def test_the_alerts_of_a_release_branch_close_when_it_is_no_longer_watched(main, client):
    main.settings = 'release_branches = ["release"]'
    main.subscribe()
    main.grow(20, parse=1.0)
    commits = ["c19", "r0", "r1", "r2"]
    runs = [main.run(commit, {"parse": 2.0}, branch="release") for commit in commits[1:]]
    client.submit(runs, list(map(edge, commits[1:], commits)))
    main.scan("--branch", "release")
    main.grow(1, parse=1.0)
    assert main.news() == [("opened", "r0")]
    main.settings = "release_branches = []"
    main.grow(1, parse=1.0)
    assert main.news() == [("resolved", "r0")]

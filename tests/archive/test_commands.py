"""Who reads and who writes an archive, through the commands."""

import shutil
from dataclasses import replace

from benchgate.client.jobs import attach_culprit
from benchgate_cli.archiving import Archiving
from benchgate_cli.session import Session
from benchgate_ingest import archiving
from tests.support.cluster import eventually
from tests.support.project import USUAL, go_output


def propose(team, **levels):
    team.clone.switch("feature", "main")
    team.clone.commit()
    (job := team.pull_request_job()).measure(**levels)
    return job


def test_a_history_and_its_decisions_outlive_every_cache_and_a_new_name(team):
    team.history(3)
    team.history(1, Parse=300)
    team.as_new_store()
    team.developer().ok("bless", "BenchmarkParse", "--reason", "safer")
    team.as_new_store()
    assert "safer" in team.developer().ok("history", "BenchmarkParse").out
    check = propose(team, Parse=300, Sort=900).check()
    assert (check.named("regressed"), len(team.files())) == (["Sort"], 5)


def test_only_a_watched_branchs_job_writes_also_where_jobs_share_a_store(team):
    team.history(1)
    written = team.files()
    job = propose(team, Parse=300)
    job.ok("ack", "BenchmarkParse", "--reason", "mine")
    job.measure("--commit", "main", "--branch", "main", "--run-id", "forged")
    assert "may not write" in job.benchgate("archive", "write").err
    team.job("feature").measure("--commit", "main", "--branch", "main")
    team.clone.switch("main")
    local = team.developer().ok("submit", "-", stdin=go_output(USUAL))
    assert ("outside CI" in local.err, team.files()) == (True, written)

    team.history(1)
    team.as_new_store()
    points = team.developer().ok("export").out.count("BenchmarkParse")
    assert (points, propose(team, Parse=300).check().row("Parse")["acknowledgement"]) == (2, None)


def test_a_cache_fills_a_new_archive_and_one_that_was_deleted(team, tmp_path):
    team.archive = ""
    team.history(2)
    team.archive = "git"
    (hook := team.remote / "hooks/pre-receive").write_text("#!/bin/sh\nexit 1\n")
    hook.chmod(0o755)
    assert team.job().benchgate("check").code == 2
    (job := team.job()).env["BENCHGATE_ARCHIVE_REFUSED"] = str(tmp_path / "refused")
    assert (job.benchgate("check").code, (tmp_path / "refused").exists()) == (0, True)
    hook.unlink()
    team.history(1)
    team.clone.git("--git-dir", team.remote, "update-ref", "-d", "refs/benchgate/archive")
    team.history(1)
    team.as_new_store()
    assert team.developer().ok("export").out.count("BenchmarkParse") == 4


def test_a_secret_reaches_neither_the_store_nor_a_bundle(team, host, tmp_path):
    secret = "0123456789abcdef"
    team.clone.commit()
    (job := team.job()).env["DEPLOY_TOKEN"] = f"{secret}\n"
    (printed := tmp_path / "out.txt").write_text(go_output(USUAL) + f"panic: {secret}\n")
    (profile := tmp_path / "a.folded").write_text(f"main;{secret} 5\n")
    options = ("--tag", f"url=https://{secret}@host", "--profile", f"BenchmarkParse={profile}")
    job.ok("submit", printed, *options, "--bundle", tmp_path / "bundles")
    job.ok("bless", "BenchmarkParse", "--reason", f"see https://{secret}@host")
    [bundle] = (tmp_path / "bundles").iterdir()
    stored, profiles = (
        b"".join(row[0] for row in host.store.database.rows(query, name=job.repository))
        for query in (
            "SELECT concat(entry, summary) FROM journal WHERE repository = {name:String}",
            "SELECT profile FROM profiles WHERE repository = {name:String}",
        )
    )
    for data in (stored, bundle.read_bytes(), profiles):
        assert (secret.encode() in data, b"*" * len(secret) in data) == (False, True)


def test_a_secret_never_changes_what_ties_a_run_to_its_history(project, host, tmp_path):
    """With asterisks on main, a fork's job, which lacks the variable, had no baseline and passed."""
    word = "ParseLargeDocument"
    commit = project.commit(files={"benchgate.toml": f'ignore = ["*{word}"]'})
    for value, levels, options in (
        (project.repository[-20:], USUAL, ()),
        (commit, USUAL, ()),
        (word, {word: 5}, ()),
        (word, {word: 5}, ("--dry-run", "--bundle", tmp_path / "bundles")),
        (word, USUAL, ("--context", f"db={word}")),
        (word, USUAL, ("--testbed", word)),
        (word, USUAL, ("--suite", word)),
    ):
        project.env = {"DB_PASSWORD": value}
        outcome = project.benchgate("submit", "-", *options, stdin=go_output(levels))
        assert (outcome.code, "DB_PASSWORD" in outcome.err, value in outcome.err) == (2, True, False)
    assert not (tmp_path / "bundles").exists()
    project.measure()
    with host.store.journals.current(project.repository) as journal:
        assert word in journal.default_settings()[0]  # asterisks would ignore everything


def test_a_secret_that_was_stored_unawares_stays_out_of_the_archive(team):
    secret = "0123456789abcdef"
    team.clone.commit()
    team.developer().measure("--tag", f"url=https://{secret}@host")
    (knowing := team.developer()).env["DEPLOY_TOKEN"] = secret
    outcome = knowing.benchgate("archive", "write")
    assert (outcome.code, "DEPLOY_TOKEN" in outcome.err) == (2, True)
    team.history(1)  # its job does not know the secret
    team.as_new_store()
    assert team.developer().ok("export").out.count("BenchmarkParse") == 1


def test_a_server_is_not_told_the_secrets(team, host, monkeypatch):
    sent = []
    monkeypatch.setattr(archiving, "_leaks", lambda _, secrets: sent.append(dict(secrets)))
    served = replace(team.clone, server=host.address, env={"AWS_SECRET_ACCESS_KEY": "0123456789abcdef"})
    served.history(1)
    served.ok("archive", "write", "--archive", "git")
    assert sent == [{}]


def test_serve_follows_the_archive_and_writes_only_its_decisions(team, host, tmp_path, monkeypatch, caplog):
    team.history(1)
    team.as_new_store()
    served = replace(team.clone, server=host.address)
    monkeypatch.chdir(served.folder)
    monkeypatch.setattr("benchgate_cli.archiving._FOLLOW_SECONDS", 0.05)
    (data := tmp_path / "data").touch()  # a failure that passes
    with Archiving("git", Session().workspace, data).following(host.address):
        eventually(lambda: str(data) in caplog.text)
        data.unlink()
        eventually(lambda: "BenchmarkParse" in served.benchgate("export").out)
        served.ok("bless", "BenchmarkParse", "--reason", "safer")
        served.measure(Local=5)
    team.as_new_store()
    assert "safer" in team.developer().ok("history", "BenchmarkParse").out
    assert "BenchmarkLocal" not in team.developer().ok("export").out


def test_a_servers_history_is_written_out_thinned_and_loaded(team, host):
    served = replace(team.clone, server=host.address)
    served.history(12)
    before = served.ok("export").out
    assert "excludes --server" in served.benchgate("scan", "--archive", "git").err
    assert "Wrote 1 file" in served.ok("archive", "write", "--archive", "git").out
    assert "Wrote 0 files" in served.ok("archive", "write", "--archive", "git").out
    thin = ("archive", "thin", "--archive", "git", "--keep-samples-days")
    renamed = ("--repo", "example.com/an-alias")
    assert [served.ok(*thin, days, *renamed).out[:9] for days in (1, 0, 0)] == [
        "Thinned 0",
        "Thinned 1",
        "Thinned 0",
    ]
    assert "Loaded 0 new" in served.ok("archive", "load", "--archive", "git").out

    team.as_new_store()
    assert "Loaded 12 new" in served.ok("archive", "load", "--archive", "git").out
    assert served.ok("export").out == before
    with host.store.journals.current(team.clone.repository) as journal:
        ids = [each.id for each in journal.of_branch("main")]
    results = host.store.results.read(team.clone.repository, ids, samples=True)
    assert [len(results[each].samples.values) for each in ids] == [20] * 5 + [0] * 2 + [20] * 5


def test_a_lost_or_damaged_store_is_rebuilt_from_a_folder(embedded_project, tmp_path):
    project, archive = embedded_project, tmp_path / "archive"
    project.env["BENCHGATE_ARCHIVE"] = str(archive)
    project.history(1)
    part = max(
        (project.folder / ".benchgate/clickhouse").rglob("data.bin"), key=lambda each: each.stat().st_size
    )
    part.write_bytes(part.read_bytes()[::-1])
    rebuilt = project.ok("export")
    assert ("rebuilt" in rebuilt.err, "BenchmarkParse" in rebuilt.out) == (True, True)
    shutil.rmtree(archive)
    project.env["CI"] = "true"
    assert "does not exist" in project.benchgate("check", "--pull-request", "1").err


def test_a_job_that_has_edited_the_checkout_fails_and_names_the_file(team):
    team.clone.commit(files={"uv.lock": "1"})
    (team.clone.folder / "uv.lock").write_text("2")
    refused = team.job().benchgate("submit", "-", stdin=go_output(USUAL))
    assert (refused.code, "edited uv.lock" in refused.err) == (2, True)
    team.job().measure("--commit", "HEAD")
    assert len(team.files()) == 1


def test_a_culprit_holds_in_a_store_that_gives_the_finding_another_id(team, client):
    team.archive = ""
    team.history(10)
    culprit = team.clone.commit()
    team.history(5, Parse=200)
    [finding] = team.developer().ok("scan", "--json").json["findings"]
    attach_culprit(client, team.clone.repository, finding["id"], culprit, "ada")
    team.archive = "git"
    team.developer().ok("archive", "write")
    team.as_new_store()
    [rebuilt] = team.developer().ok("scan", "--json").json["findings"]
    assert (finding["bisected"], rebuilt["bisected"], rebuilt["id"] == finding["id"]) == (False, True, False)


def test_profiles_and_percentiles_come_back(team, host, tmp_path):
    (profile := tmp_path / "parse.folded").write_text("main;parse 90\nmain;load 10\n")
    team.clone.commit()
    team.job().measure("--profile", f"BenchmarkParse={profile}", "--distribution", "BenchmarkSort")

    def stored():
        repository = team.clone.repository
        team.developer().ok("export")
        with host.store.journals.current(repository) as journal:
            [upload] = journal.of_branch("main")
        results = host.store.results.read(repository, [upload.id], samples=True)[upload.id]
        return host.store.profiles.get(repository, upload.profiles[0].id), sorted(results.sketches.values())

    before = stored()
    team.as_new_store()
    assert (stored(), all(before)) == (before, True)

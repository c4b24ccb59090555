-- The read interface for SQL. docs/pages.md describes the views, and k8s/grafana/ grants them.

-- The last answer to each check. The `row_` arrays run in step, and hold its worst rows that are not stable.
CREATE TABLE IF NOT EXISTS check_answers (
    repository LowCardinality(String),
    commit String,
    branch String,
    pull_request UInt64,
    variant String,
    base_commit String,
    measured_at DateTime('UTC'),
    answered_at DateTime64(6, 'UTC') DEFAULT now64(6),
    status LowCardinality(String),
    headline String CODEC(ZSTD),
    url String CODEC(ZSTD),
    total UInt32,
    judged UInt32,
    regressed UInt32,
    improved UInt32,
    errored UInt32,
    blocking UInt32,
    acknowledged UInt32,
    suspects UInt32,
    vanished UInt32,
    row_name Array(String) CODEC(ZSTD),
    row_metric Array(String) CODEC(ZSTD),
    row_unit Array(String) CODEC(ZSTD),
    row_environment Array(String) CODEC(ZSTD),
    row_status Array(String) CODEC(ZSTD),
    row_reason Array(String) CODEC(ZSTD),
    row_acknowledged_by Array(String) CODEC(ZSTD),
    row_baseline Array(Float64) CODEC(ZSTD),
    row_value Array(Float64) CODEC(ZSTD),
    row_change_percent Array(Float64) CODEC(ZSTD),
    row_noise_percent Array(Float64) CODEC(ZSTD)
) ENGINE = ReplacingMergeTree(answered_at)
ORDER BY (repository, commit, branch, pull_request, variant)
TTL measured_at + INTERVAL 1 YEAR
SETTINGS $durable, $tidy;

CREATE VIEW IF NOT EXISTS latest_checks AS
SELECT
    repository, commit, branch, pull_request, variant, base_commit, measured_at, status, headline, url,
    total, judged, regressed, improved, errored, blocking, acknowledged, suspects, vanished
FROM check_answers FINAL;

CREATE VIEW IF NOT EXISTS latest_check_rows AS
SELECT
    repository, commit, branch, pull_request, variant, measured_at,
    row_name AS name, row_metric AS metric, row_unit AS unit, row_environment AS environment,
    row_status AS status, row_reason AS reason, row_acknowledged_by AS acknowledged_by,
    ifNotFinite(row_baseline, NULL) AS baseline, ifNotFinite(row_value, NULL) AS value,
    ifNotFinite(row_change_percent, NULL) AS change_percent, ifNotFinite(row_noise_percent, NULL) AS noise_percent
FROM check_answers FINAL
ARRAY JOIN
    row_name, row_metric, row_unit, row_environment, row_status, row_reason, row_acknowledged_by,
    row_baseline, row_value, row_change_percent, row_noise_percent;

-- A time axis must agree with commit order, so `time` moves a commit that was measured late
-- back to a second before its child.
CREATE VIEW IF NOT EXISTS measured_commits AS
SELECT
    repository, branch, position, commit, subject, measured_at,
    toDateTime(greatest(0, position + min(toInt64(measured_at) - position) OVER later), 'UTC') AS time,
    submissions, run_ids
FROM lines FINAL
WHERE notEmpty(submissions)
WINDOW later AS (PARTITION BY repository, branch ORDER BY position DESC ROWS UNBOUNDED PRECEDING);

-- A scan's statuses are written before the scan. Older ones are of series that have left the branch.
CREATE VIEW IF NOT EXISTS latest_statuses AS
SELECT
    repository, branch, series, name, metric, unit, testbed, machine, context, status, unjudged,
    ifNotFinite(s.level, NULL) AS level, ifNotFinite(s.noise, NULL) AS noise,
    ifNotFinite(100 * s.noise / abs(s.level), NULL) AS noise_percent
FROM statuses AS s FINAL
INNER JOIN (
    SELECT repository, branch, max(version) AS scanned FROM scans WHERE variant = 'watcher' GROUP BY repository, branch
) AS last_scans USING (repository, branch)
WHERE version >= scanned;

-- Only the submissions that a line lists count, which leaves out unfinished, excluded and untrusted ones.
-- The first of a run's gives its value, which leaves out doubled and overwritten results.
CREATE VIEW IF NOT EXISTS series_points AS
SELECT
    repository, branch, series, position, commit, subject, time,
    quantileExactInclusive(0.5)(run_value) AS value, count() AS runs
FROM (
    SELECT repository, branch, series, position, commit, subject, time, argMin(value, rank) AS run_value
    FROM points
    INNER JOIN (
        SELECT repository, branch, position, commit, subject, time, submission, run_id, rank
        FROM measured_commits
        ARRAY JOIN submissions AS submission, run_ids AS run_id, arrayEnumerate(submissions) AS rank
    ) AS counted USING (repository, submission)
    GROUP BY repository, branch, series, position, commit, subject, time, run_id
)
WHERE NOT isNaN(run_value)
GROUP BY repository, branch, series, position, commit, subject, time;

CREATE VIEW IF NOT EXISTS latest_findings AS
SELECT
    repository, branch, id, series, name, metric, unit, testbed, kind, status, state,
    position, commit, earliest_commit, latest_commit, before, after,
    ifNotFinite(f.change_percent, NULL) AS change_percent, confidence, found_at
FROM findings AS f FINAL
WHERE state != 'withdrawn';

CREATE VIEW IF NOT EXISTS latest_alerts AS
SELECT repository, branch, id, kind, state, position, commit, subject, teams, finding_ids, acknowledged_by, opened_at
FROM alerts FINAL;

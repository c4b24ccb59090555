-- How each series stands today, and what is left of a finding or undid it. docs/pages.md describes the views.

ALTER TABLE statuses
    ADD COLUMN IF NOT EXISTS condition LowCardinality(String),
    ADD COLUMN IF NOT EXISTS reference Float64 DEFAULT nan CODEC(ZSTD),
    ADD COLUMN IF NOT EXISTS change_percent Float64 DEFAULT nan CODEC(ZSTD),
    ADD COLUMN IF NOT EXISTS since_commit String CODEC(ZSTD);

ALTER TABLE findings
    ADD COLUMN IF NOT EXISTS machine LowCardinality(String),
    ADD COLUMN IF NOT EXISTS undone_to Float64 DEFAULT nan,
    ADD COLUMN IF NOT EXISTS fix_commit String;

-- A scan's statuses are written before the scan. Older ones are of series that have left the branch.
CREATE OR REPLACE VIEW latest_statuses AS
SELECT
    repository, branch, series, name, metric, unit, testbed, machine, context, status, unjudged,
    ifNotFinite(s.level, NULL) AS level, ifNotFinite(s.noise, NULL) AS noise,
    ifNotFinite(100 * s.noise / abs(s.level), NULL) AS noise_percent,
    condition, ifNotFinite(s.reference, NULL) AS reference,
    ifNotFinite(s.change_percent, NULL) AS change_percent, since_commit
FROM statuses AS s FINAL
INNER JOIN (
    SELECT repository, branch, max(version) AS scanned FROM scans WHERE variant = 'watcher' GROUP BY repository, branch
) AS last_scans USING (repository, branch)
WHERE version >= scanned;

CREATE OR REPLACE VIEW latest_findings AS
SELECT
    repository, branch, id, series, name, metric, unit, testbed, kind, status, state,
    position, commit, earliest_commit, latest_commit, before, after,
    ifNotFinite(f.change_percent, NULL) AS change_percent, confidence, found_at,
    machine, ifNotFinite(f.undone_to, NULL) AS undone_to, fix_commit
FROM findings AS f FINAL
WHERE state != 'withdrawn';

-- A newer row replaces an older one with the same key, so read these tables with FINAL. Where there is a
-- `version`, it is the length of the journal that the row was worked out from: a slow writer undoes nothing.

-- The last scan of each branch, as protobuf. Trials, which are the other variants, are dropped after a day.
CREATE TABLE IF NOT EXISTS scans (
    repository LowCardinality(String),
    branch String,
    variant String,
    version UInt64,
    recorded_at DateTime('UTC') DEFAULT now(),
    scan String CODEC(ZSTD)
) ENGINE = ReplacingMergeTree(version)
ORDER BY (repository, branch, variant)
TTL recorded_at + INTERVAL 1 DAY DELETE WHERE variant != 'watcher'
SETTINGS index_granularity = 1, $durable, $tidy;

-- Each watched branch's first-parent line, from position 0 at its oldest commit. `commit` is empty at positions
-- that a force-push has cut off. `submissions` are those that count, and `run_ids` their runs. Within a run,
-- the first submission that holds a series gives its value; a commit's point is the median of its runs.
CREATE TABLE IF NOT EXISTS lines (
    repository LowCardinality(String),
    branch LowCardinality(String),
    position UInt32 CODEC(Delta, ZSTD),
    version UInt64 CODEC(ZSTD),
    digest UInt64,
    commit String,
    subject String CODEC(ZSTD),
    measured_at DateTime('UTC') CODEC(ZSTD),
    submissions Array(UInt64),
    run_ids Array(String) CODEC(ZSTD)
) ENGINE = ReplacingMergeTree(version)
ORDER BY (repository, branch, position)
SETTINGS $durable, $tidy;

-- A row for each stored series that a branch has. Each scan writes all of them, so those with the branch's
-- highest version are current. The machines of a pool share a status.
CREATE TABLE IF NOT EXISTS statuses (
    repository LowCardinality(String),
    branch LowCardinality(String),
    series UInt64,
    version UInt64 CODEC(ZSTD),
    name String CODEC(ZSTD),
    metric LowCardinality(String),
    unit LowCardinality(String),
    testbed LowCardinality(String),
    machine LowCardinality(String),
    context LowCardinality(String),
    status LowCardinality(String),
    unjudged LowCardinality(String),
    level Float64 CODEC(ZSTD),
    noise Float64 CODEC(ZSTD)
) ENGINE = ReplacingMergeTree(version)
ORDER BY (repository, branch, series)
SETTINGS $durable, $tidy;

-- `change_percent` is positive for the better, and NaN when a level of zero moved.
CREATE TABLE IF NOT EXISTS findings (
    repository LowCardinality(String),
    id String,
    version UInt64,
    branch LowCardinality(String),
    series Array(UInt64),
    name String CODEC(ZSTD),
    metric LowCardinality(String),
    unit LowCardinality(String),
    testbed LowCardinality(String),
    kind LowCardinality(String),
    status LowCardinality(String),
    state LowCardinality(String),
    position UInt32,
    commit String CODEC(ZSTD),
    earliest_commit String CODEC(ZSTD),
    latest_commit String CODEC(ZSTD),
    before Float64,
    after Float64,
    change_percent Float64,
    confidence Float64,
    found_at DateTime64(3, 'UTC'),
    finding String CODEC(ZSTD)
) ENGINE = ReplacingMergeTree(version)
ORDER BY (repository, id)
SETTINGS $durable, $tidy;

CREATE TABLE IF NOT EXISTS alerts (
    repository LowCardinality(String),
    id String,
    branch LowCardinality(String),
    kind LowCardinality(String),
    state LowCardinality(String),
    position UInt32,
    commit String,
    subject String,
    teams Array(String),
    finding_ids Array(String),
    acknowledged_by String,
    opened_at DateTime64(3, 'UTC')
) ENGINE = ReplacingMergeTree
ORDER BY (repository, id)
SETTINGS $durable, $tidy;

-- Subscriptions, silences and acknowledgements of alerts, as protobuf; empty once deleted.
-- Subscriptions hold secrets, so dashboards must not be granted this table.
CREATE TABLE IF NOT EXISTS alert_rules (
    repository LowCardinality(String),
    kind LowCardinality(String),
    key String,
    rule String
) ENGINE = ReplacingMergeTree
ORDER BY (repository, kind, key)
SETTINGS $durable, $tidy;

-- What each subscription is to be told. `subscription` is its name and the time of its creation.
CREATE TABLE IF NOT EXISTS alert_events (
    repository LowCardinality(String),
    subscription String,
    id String,
    alert_id String,
    sequence UInt32,
    type LowCardinality(String),
    culprit String,
    created_at DateTime64(6, 'UTC'),
    event String CODEC(ZSTD)
) ENGINE = ReplacingMergeTree
ORDER BY (repository, subscription, id)
SETTINGS $durable, $tidy;

-- Every attempt at delivering an event. One without an error succeeded.
CREATE TABLE IF NOT EXISTS deliveries (
    repository LowCardinality(String),
    subscription String,
    event_id String,
    attempted_at DateTime64(6, 'UTC'),
    error String CODEC(ZSTD)
) ENGINE = MergeTree
ORDER BY (repository, subscription, event_id)
SETTINGS $durable, $tidy;

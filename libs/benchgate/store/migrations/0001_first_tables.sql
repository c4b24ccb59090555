-- Every table is append-only, and readers drop duplicates. $durable and $tidy are table settings.

-- Submission markers, commits, settings and decisions, as protobuf. They share a table so that an upload
-- becomes visible in one atomic insert, and so that one count says whether a reader is up to date.
CREATE TABLE IF NOT EXISTS journal (
    repository LowCardinality(String),
    recorded_at DateTime64(6, 'UTC') DEFAULT now64(6) CODEC(Delta, ZSTD),
    id UInt64,
    kind LowCardinality(String),
    entry String CODEC(ZSTD),
    summary String CODEC(ZSTD) -- JSON: what the entry is looked up by
) ENGINE = MergeTree
ORDER BY (repository, recorded_at)
SETTINGS index_granularity = 1024, $durable, $tidy;

CREATE TABLE IF NOT EXISTS series (
    repository LowCardinality(String),
    id UInt64,
    name String CODEC(ZSTD),
    metric LowCardinality(String),
    unit LowCardinality(String),
    lower_is_better Bool,
    environment_id UInt64 CODEC(ZSTD),
    parameters String CODEC(ZSTD),
    quantile Float64 CODEC(ZSTD)
) ENGINE = ReplacingMergeTree
ORDER BY (repository, id)
SETTINGS $durable, $tidy;

-- Raw results by upload: a check reads only its own window, however old the repository is.
CREATE TABLE IF NOT EXISTS results (
    repository LowCardinality(String),
    submission UInt64 CODEC(ZSTD),
    series UInt64 CODEC(ZSTD),
    value Float64 CODEC(ZSTD),
    interval_low Float64 CODEC(ZSTD),
    interval_high Float64 CODEC(ZSTD),
    samples Array(Float64) CODEC(ZSTD),
    error String CODEC(ZSTD),
    skipped Bool CODEC(ZSTD),
    sketch String CODEC(ZSTD)
) ENGINE = ReplacingMergeTree
ORDER BY (repository, submission, series)
SETTINGS index_granularity = 1024, $durable, $tidy;

-- The same values by series, for histories and charts. A failed result is NaN.
CREATE TABLE IF NOT EXISTS points (
    repository LowCardinality(String),
    series UInt64 CODEC(ZSTD),
    submission UInt64 CODEC(ZSTD),
    value Float64 CODEC(ZSTD)
) ENGINE = ReplacingMergeTree
ORDER BY (repository, series, submission)
SETTINGS $durable, $tidy;

-- A verdict can be worked out again from its inputs, so old ones are dropped.
CREATE TABLE IF NOT EXISTS verdicts (
    repository LowCardinality(String),
    fingerprint String,
    recorded_at DateTime('UTC') DEFAULT now(),
    verdict String CODEC(ZSTD)
) ENGINE = ReplacingMergeTree
ORDER BY (repository, fingerprint)
TTL recorded_at + INTERVAL 3 DAY
SETTINGS index_granularity = 1, $durable, $tidy;

-- Submissions that analysis has finished with. The sweep takes up the rest.
CREATE TABLE IF NOT EXISTS outcomes (
    submission UInt64,
    failure String
) ENGINE = ReplacingMergeTree
ORDER BY submission
SETTINGS $durable, $tidy;

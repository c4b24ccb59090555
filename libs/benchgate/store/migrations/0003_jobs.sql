-- What happened to each job, as protobuf. The store's own clock orders the rows and times the leases.
CREATE TABLE IF NOT EXISTS job_events (
    repository LowCardinality(String),
    job String,
    recorded_at DateTime64(6, 'UTC') DEFAULT now64(6) CODEC(Delta, ZSTD),
    event String CODEC(ZSTD)
) ENGINE = MergeTree
ORDER BY (repository, job, recorded_at)
SETTINGS index_granularity = 256, $durable, $tidy;

-- Jobs that were seen to have ended, so that the queue need not read them again.
CREATE TABLE IF NOT EXISTS ended_jobs (
    repository LowCardinality(String),
    job String
) ENGINE = ReplacingMergeTree
ORDER BY (repository, job)
SETTINGS $durable, $tidy;

CREATE TABLE IF NOT EXISTS runners (
    repository LowCardinality(String),
    testbed String,
    name String,
    seen_at DateTime64(6, 'UTC') DEFAULT now64(6),
    runner String
) ENGINE = ReplacingMergeTree(seen_at)
ORDER BY (repository, testbed, name)
SETTINGS $durable, $tidy;

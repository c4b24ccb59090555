-- Every answer that a check was given, as protobuf. `id` is its time in microseconds.
CREATE TABLE IF NOT EXISTS given_answers (
    repository LowCardinality(String),
    commit String,
    id Int64,
    answer String CODEC(ZSTD),
    report String CODEC(ZSTD)
) ENGINE = MergeTree
ORDER BY (repository, commit, id)
TTL toDateTime(intDiv(id, 1000000)) + INTERVAL 1 YEAR
SETTINGS index_granularity = 32, $durable, $tidy;

-- The key that seals the pages' cookies, with no `id`, and a row with the `id` of each session that was ended.
CREATE TABLE IF NOT EXISTS sessions (
    id String,
    key String,
    recorded_at DateTime64(6, 'UTC') DEFAULT now64(6)
) ENGINE = MergeTree
ORDER BY id
SETTINGS $durable, $tidy;

-- Profiles by a hash of their content, as protobuf. Of two copies the newer stays, and retention empties an old one.
CREATE TABLE IF NOT EXISTS profiles (
    repository LowCardinality(String),
    id UInt64,
    recorded_at DateTime64(6, 'UTC') DEFAULT now64(6),
    size UInt32,
    profile String CODEC(ZSTD)
) ENGINE = ReplacingMergeTree(recorded_at)
ORDER BY (repository, id)
SETTINGS index_granularity = 8, $durable, $tidy;

-- From here on, `journal.summary` is packed as history/summaries.py says, and no longer JSON. The first process that
-- reads an older row summarises it again, and keeps that here. `time` is its `recorded_at`, in microseconds.
CREATE TABLE IF NOT EXISTS later_summaries (
    repository LowCardinality(String),
    time Int64 CODEC(Delta, ZSTD),
    id UInt64,
    summary String CODEC(ZSTD)
) ENGINE = ReplacingMergeTree
ORDER BY (repository, time, id)
SETTINGS $durable, $tidy;

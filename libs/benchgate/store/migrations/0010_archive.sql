-- The archive files that this store has loaded or made, each with the ids of its journal entries.
CREATE TABLE IF NOT EXISTS archive_files (
    repository LowCardinality(String),
    name String CODEC(ZSTD),
    entries Array(UInt64)
) ENGINE = MergeTree
ORDER BY repository
SETTINGS $durable, $tidy;

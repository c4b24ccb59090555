-- A row when a token is made, and another when it is revoked.
CREATE TABLE IF NOT EXISTS tokens (
    secret_sha256 String,
    token String
) ENGINE = MergeTree
ORDER BY secret_sha256
SETTINGS $durable, $tidy;

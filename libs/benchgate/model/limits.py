"""How much benchgate accepts. Each is well above what real suites bring, and bounds the memory of one call."""

MAX_RESULTS_PER_RUN = 1_000_000
MAX_UPLOAD_BYTES = 1 << 29
# Each of these takes kilobytes of memory, however few bytes it is on the wire.
MAX_RUNS_PER_UPLOAD = 50_000
MAX_BATCHES_PER_UPLOAD = 250_000
MAX_COMMITS_PER_UPLOAD = 250_000
MAX_CONCURRENT_UPLOADS = 64
# Above one upload's limit, so that a lone large upload is refused as too large and not as unlucky.
MAX_CONCURRENT_UPLOAD_BYTES = MAX_UPLOAD_BYTES * 3 // 2
MAX_NAME_CHARACTERS = 4096
MAX_PARAMETER_CHARACTERS = 4 * MAX_NAME_CHARACTERS  # as JSON; a name holds them too, but without escapes
MAX_SETTINGS_CHARACTERS = 1 << 19
# Harnesses put whole stack traces here, so a longer error is cut, not refused.
MAX_ERROR_CHARACTERS = 2000
MAX_CAUSES = 10  # of one regression

# Clients prune a profile to the first three.
MAX_PROFILE_BYTES = 1 << 20
MAX_PROFILE_STACKS = 5000
MAX_STACK_DEPTH = 256
MAX_PROFILES_PER_UPLOAD = 2000
MAX_PROFILE_BYTES_PER_UPLOAD = 1 << 26
MAX_PROFILE_FILE_BYTES = 1 << 27  # unpacked
MAX_EXPLAINED_ROWS = 100  # of one verdict

# How far along the first-parent line a baseline is looked for.
LOOKBACK_COMMITS = 5000

# `benchgate run` stops after this many runs, or paired rounds, so no row may still be asking for another.
SETTLED_AFTER_RUNS = 3
SETTLED_AFTER_ROUNDS = 8

# NATS takes 1 MiB a message and gRPC clients 4 MiB by default, so streams are cut below both.
PART_BYTES = 1 << 19


def shortened_error(text: str, limit: int = MAX_ERROR_CHARACTERS) -> str:
    """Returns an error's start and its last line, which in a traceback says what went wrong."""
    if len(text) <= limit:
        return text
    text = text.rstrip()
    last = text.rpartition("\n")[2].strip()
    end = last if len(last) < limit - 3 else f"{last[: limit // 2]}…{last[-limit // 4 :]}"
    return end if last == text else f"{text[: limit - len(end) - 3]} … {end}"

"""The types that every format is read into."""

from collections.abc import Sequence

from msgspec import Struct, field

Source = tuple[tuple[str, str], ...]  # facts by key, such as the program that gave a result


class Result(Struct, gc=False):
    """One metric of one benchmark case, in a canonical unit."""

    name: str  # the full name, with package and parameters; the same for all metrics of the case
    metric: str
    unit: str
    lower_is_better: bool
    value: float | None  # the median of the samples, else the file's estimate; None with an error
    samples: Sequence[float] = ()
    interval: tuple[float, float] | None = None
    error: str | None = None  # why there is no value, for a failed case and for a skipped one
    skipped: bool = False  # left out on purpose: reported, but never a failure
    parameters: dict[str, str] | None = None
    sketch: bytes = b""  # the whole distribution that `value` is a quantile of; see distribution.py
    quantile: float = 0.0  # which one, such as 0.99; 0 without a sketch
    version: str = ""  # changes when the benchmark's own code does; the same for all cases of one function
    # How the value was taken, if one harness's files allow several ways, such as "median". Each is its own series.
    basis: str = ""
    is_guess: bool = False  # nothing says for sure which way is better
    assumed_scale: float = 0.0  # what the file's number was multiplied by, if its unit is only a convention
    is_turned: bool = False  # benchgate.toml turned the direction around; it is stored as it was read
    source: Source = ()  # what may tell it from another case of the same name; see namesakes.py


def function_of(name: str) -> str:
    """Returns a benchmark's name without its parameters, for the harnesses that state versions."""
    return name.partition("(")[0]


class Machine(Struct, frozen=True):
    """Hardware facts that the file states. An empty or zero field is unknown."""

    processor_models: tuple[str, ...] = ()
    processor_count: int = 0
    memory_regions: int = 0


class Origin(Struct):
    """Where and when results were measured, for files that state it."""

    repository: str = ""
    commit: str = ""
    branch: str = ""
    pull_request: int = 0
    run_id: str = ""
    batch_id: str = ""
    tags: dict[str, str] = field(default_factory=dict)
    unix_time: float | None = None
    subject: str = ""  # the first line of the commit's message
    commit_unix_time: float | None = None


class Output(Struct):
    """Results that share a harness, context, machine and origin. No (name, metric) comes twice."""

    harness: str  # empty where the file cannot say, as in a CSV history
    results: Sequence[Result]
    # Part of a series' identity: "os" ("linux", "darwin", "windows"), "arch" ("x86_64", "aarch64"), others.
    context: dict[str, str] = field(default_factory=dict)
    machine: Machine = Machine()
    toolchain: dict[str, str] = field(default_factory=dict)  # provenance, such as the compiler's version
    origin: Origin | None = None
    failure: str | None = None  # the harness broke outside any one case: a panic, a failed build
    new_levels: list[str] = field(default_factory=list)  # names whose level the file says starts anew here
    testbed: str = ""  # only in benchgate's own export
    machine_key: str = ""  # where the file names its machine outright
    left_out: list[str] = field(default_factory=list)  # what the input holds and no result does

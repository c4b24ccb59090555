"""Profiles as the real profilers write them, and their way into a message and back."""

import cProfile
import gzip
import json
import profile as pure_profile
import subprocess
from collections import Counter
from itertools import pairwise, product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchgate.errors import InvalidInput
from benchgate.formats.profiles import reading
from benchgate.formats.profiles.graph import stacks_of
from benchgate.formats.profiles.packing import PRUNED, check_profile, pack, unpack
from benchgate.formats.profiles.pprof import write_pprof
from benchgate.formats.profiles.reading import read_profile_file
from benchgate.model.limits import MAX_PROFILE_STACKS
from benchgate.model.profiles import Cost, Frame, Profile, Profiled

GO = """package work

import "testing"

var kept []byte

func inlined(n int) int { return n * n % 7 }

//go:noinline
func spin() (sum int) {
	for n := 0; n < 1000000; n++ {
		sum += inlined(n)
	}
	return sum
}

//go:noinline
func grab() { kept = make([]byte, 4096) }

func BenchmarkWork(b *testing.B) {
	for i := 0; i < b.N; i++ {
		grab()
		kept[0] = byte(spin())
	}
}
"""
# On Arm, Valgrind takes the jump at the start of a `for` for a call.
CPP = """void spin(int count) { do {} while (--count); }
int main() { spin(100000); spin(200000); }
"""
JAVASCRIPT = """function spin() {
  let sum = 0;
  while (process.cpuUsage().user < 300000) for (let n = 0; n < 1e6; n++) sum += n % 7;
  return sum;
}
function outer() { return spin() + 1; }
outer();
"""


def run(folder, *command):
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout


def read(folder, data):
    (folder / "profile").write_bytes(data)
    return read_profile_file(folder / "profile")


def by_names(stacks):
    named = Counter()
    for stack, cost in stacks.items():
        named[";".join(frame.function for frame in stack)] += cost
    return named


def under(profile, names):
    return sum(cost for stack, cost in by_names(profile.stacks).items() if names in stack)


def frame_of(profile, function):
    (frame,) = {frame for stack in profile.stacks for frame in stack if frame.function == function}
    return frame


def test_go_profiles_of_time_and_memory(tmp_path):
    (tmp_path / "go.mod").write_text("module work\n")
    (tmp_path / "work_test.go").write_text(GO)
    flags = "-vet=off -bench=. -benchtime=200x -cpuprofile=cpu -memprofile=memory -memprofilerate=1"
    run(tmp_path, "go", "test", *flags.split())
    (time,) = read_profile_file(tmp_path / "cpu")
    assert (time.cost, time.unit, time.sample_cost) == (Cost.TIME, "s", pytest.approx(0.01))
    assert under(time, "work.BenchmarkWork;work.spin") > time.total / 2
    spin = frame_of(time, "work.spin")
    assert (spin.file, 10 <= spin.line <= 15) == (str(tmp_path / "work_test.go"), True)
    assert under(time, "work.inlined") == under(time, "work.spin;work.inlined")
    # Go tries one iteration first, and its profile may lag behind.
    assert [
        (each.cost, under(each, "work.grab"), each.sample_cost)
        for each in read_profile_file(tmp_path / "memory")
    ] == [
        (Cost.ALLOCATED_BYTES, pytest.approx(201 * 4096, rel=0.05), 0),
        (Cost.ALLOCATIONS, pytest.approx(201, rel=0.05), 0),
    ]
    with pytest.raises(InvalidInput, match="pprof data is truncated"):
        read(tmp_path, gzip.decompress((tmp_path / "cpu").read_bytes())[:-3])


def test_pprof_opens_what_is_written(tmp_path):
    main, parse = Frame("main", "main.py", 3), Frame("parse", "a b.py", 7)
    written = Profile(Cost.TIME, "s", {(main,): 0.25e-9, (main, parse): 0.5e-9}, per_iteration=True)
    (again,) = read(tmp_path, write_pprof(written))
    assert again.stacks == pytest.approx({(main,): 250e-9, (main, parse): 500e-9})
    shown = " ".join(run(tmp_path, "go", "tool", "pprof", "-top", "-lines", "profile").split())
    assert "1,000 iterations" in shown
    assert "500ns 66.67% parse a b.py:7" in shown
    assert "750ns 100% main main.py:3" in shown


def test_node_profile(tmp_path):
    (tmp_path / "a b.mjs").write_text(JAVASCRIPT)
    run(tmp_path, "node", "--cpu-prof", "--cpu-prof-name=out", "a b.mjs")
    (profile,) = read_profile_file(tmp_path / "out")
    file = json.loads((tmp_path / "out").read_text())
    assert frame_of(profile, "outer") == Frame("outer", str(tmp_path / "a b.mjs"), 6)
    assert under(profile, "outer;spin") > profile.total / 3
    assert under(profile, "(root)") == 0
    assert profile.total == pytest.approx(sum(file["timeDeltas"][1:]) / 1e6, rel=0.2)
    assert profile.total / profile.sample_cost == pytest.approx(len(file["samples"]))


def test_callgrind_profile(tmp_path):
    (tmp_path / "work.cc").write_text(CPP)
    run(tmp_path, "c++", "-g", "work.cc")
    run(tmp_path, "valgrind", "--tool=callgrind", "--callgrind-out-file=out", "./a.out")
    (profile,) = read_profile_file(tmp_path / "out")
    spin = frame_of(profile, "spin(int)")
    assert (profile.cost, spin.file, profile.calls[spin]) == (Cost.WORK, str(tmp_path / "work.cc"), 2)
    assert under(profile, "main;spin(int)") > 3 * 300_000


class Clock:
    """Moves only when it is told to, so the profiler's figures are exact."""

    now = 0.0


def helper(seconds):
    Clock.now += seconds


def ping(depth):
    return pong(depth - 1) if depth else helper(3)


def pong(depth):
    Clock.now += 1
    return ping(depth)


def test_cprofile_with_recursion_and_a_call_from_outside(tmp_path):
    with cProfile.Profile(lambda: Clock.now) as profiler:
        ping(2)
        helper(5)
    profiler.dump_stats(tmp_path / "out")
    (profile,) = read_profile_file(tmp_path / "out")
    assert by_names(profile.stacks) == pytest.approx({"ping;pong": 2, "ping;helper": 3, "helper": 5})
    assert profile.calls[Frame("ping", __file__, ping.__code__.co_firstlineno)] == 3
    with pytest.raises(InvalidInput, match="pstats data is truncated"):
        read(tmp_path, (tmp_path / "out").read_bytes()[:-9])


def test_pure_python_profile(tmp_path):
    profiler = pure_profile.Profile(lambda: Clock.now)
    profiler.runcall(ping, 2)
    profiler.dump_stats(tmp_path / "out")
    (profile,) = read_profile_file(tmp_path / "out")
    assert (under(profile, "ping;helper"), profile.total) == pytest.approx((3, 5))


@pytest.mark.parametrize(
    "encode", [str.encode, lambda text: text.encode("utf-16"), lambda text: gzip.compress(text.encode())]
)
def test_collapsed_stacks(tmp_path, encode):
    text = "# made up\r\nthread (0x7F);größe (my (app)/a.py:12) 5\r\n 9\r\n\r\n"
    text += "f (b.py);g(int, char) 2\r\nf (b.py);g(int, char) 1"
    (profile,) = read(tmp_path, encode(text))
    assert (profile.unit, profile.sample_cost) == ("samples", 1)
    assert profile.stacks == {
        (Frame("thread (0x7F)"), Frame("größe", "my (app)/a.py", 12)): 5,
        (Frame("f", "b.py"), Frame("g(int, char)")): 3,
    }


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"", "it is empty"),
        (b"hello\n", "no known format"),
        (b"a;b 1\na;c nan\n", "line 2 does not end in a count"),
        (b'{"benchmarks": []}', "no .cpuprofile"),
        (b'{"nodes": [], "startTime": 0, "endTime": 1, "samples": [4]}', "node 4"),
        (b"\x00\x01\x02", "pprof data is truncated or damaged"),
        (gzip.compress(b"a;b 1\n")[:-4], "gzip data is truncated"),
        (gzip.compress(bytes(1 << 21)), "unpacks to more than 1 MiB"),
        (bytes(1 << 21), "over 1 MiB"),
    ],
    ids=range(9),
)
def test_a_bad_file_is_named_with_its_fault(tmp_path, monkeypatch, data, words):
    monkeypatch.setattr(reading, "MAX_PROFILE_FILE_BYTES", 1 << 20)
    with pytest.raises(InvalidInput, match=f"/profile: .*{words}"):
        read(tmp_path, data)


def own_costs(stacks):
    own = Counter()
    for stack, cost in stacks.items():
        own[stack[-1]] += cost
    return own


FRAMES = st.sampled_from("abcdef").map(Frame)


@given(
    st.dictionaries(FRAMES, st.integers(1, 99)),
    st.dictionaries(st.tuples(FRAMES, FRAMES), st.integers(0, 99)),
)
def test_stacks_of_any_graph_keep_each_functions_cost(own, edges):
    stacks = stacks_of(own, edges)
    assert own_costs(stacks) == pytest.approx(own)
    for stack in stacks:
        assert len(set(stack)) == len(stack)
        assert all(call in edges for call in pairwise(stack))


def test_a_graph_with_a_billion_paths_gives_few_stacks():
    layers = [(Frame(f"left{depth}"), Frame(f"right{depth}")) for depth in range(30)]
    edges = {call: 1 for above, below in pairwise(layers) for call in product(above, below)}
    stacks = stacks_of({layers[-1][0]: 1}, edges)
    assert (len(stacks) <= MAX_PROFILE_STACKS, sum(stacks.values())) == (True, pytest.approx(1))


@pytest.mark.parametrize(("count", "padding"), [(2 * MAX_PROFILE_STACKS, 0), (600, 5000)])
def test_pruning_keeps_the_total_the_largest_stacks_and_the_projects_share(count, padding):
    own = Frame("own", "own.py", 1, in_project=True)
    stacks = {(own, Frame(f"{number}{'x' * padding}")): number for number in range(1, count)}
    message = pack(Profiled("name", Profile(Cost.WORK, "instructions", stacks, {own: 2})))
    check_profile(message)
    pruned = unpack(message.profile)
    assert sum(cost for stack, cost in pruned.stacks.items() if own in stack) == sum(stacks.values())
    assert (count - 1 in pruned.stacks.values(), (PRUNED, own) in pruned.stacks, pruned.calls) == (
        True,
        True,
        {own: 2},
    )

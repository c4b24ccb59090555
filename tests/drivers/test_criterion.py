import os
import shutil
from dataclasses import replace

import pytest

from benchgate_runner.drivers import cargo, find_driver
from benchgate_runner.drivers.driver import DriverError, Invocation, Site
from tests.support.compared import instructions
from tests.support.driven import assert_turns_match_the_suite, driver_for, results_of

pytestmark = pytest.mark.slow

PACKAGE = """[package]
name = "shop"
version = "0.1.0"
edition = "2021"
[[bench]]
name = "cart"
harness = false
"""
FILES = {
    "Cargo.toml": '[workspace]\nmembers = ["shop"]\nresolver = "2"\n[profile.bench]\nopt-level = 0\n',
    ".cargo/config.toml": """[source.crates-io]
replace-with = "debian"
[source.debian]
directory = "/usr/share/cargo/registry"
""",
    "shop/Cargo.toml": PACKAGE + '[features]\nheavy = []\n[dev-dependencies]\ncriterion = "*"\n',
    "shop/items.txt": "tea\n",
    "shop/src/lib.rs": "",
    "shop/src/price.rs": "// Measured with criterion::Criterion.\npub fn total() -> u32 { 7 }\n",
    "shop/benches/cart/main.rs": """#[path = "../../src/price.rs"] mod price;
mod data;
mod sums;
criterion::criterion_group!(all, sums::sums);
criterion::criterion_main!(all);
""",
    "shop/benches/cart/data.rs": "pub const BYTES: u64 = 8;\n",
    "shop/benches/cart/sums.rs": """use criterion::{BatchSize, Criterion, Throughput};
use std::{env::var, time::Duration};

pub fn sums(c: &mut Criterion) {
    assert!(cfg!(feature = "heavy") && std::path::Path::new("items.txt").exists());
    assert_eq!(["CARGO_PKG_NAME", "CURRENCY", "SHOP"].map(|name| var(name).unwrap()), ["shop", "EUR", "open"]);
    let mut group = c.benchmark_group("sum");
    group.warm_up_time(Duration::from_millis(1)).measurement_time(Duration::from_millis(5));
    group.sample_size(10).nresamples(1001);
    group.throughput(Throughput::Bytes(crate::data::BYTES));
    for name in ["1", "10", "a+b (x|y) [1]", &"long ".repeat(25), &"long ".repeat(26)] {
        group.bench_function(name.trim(), |b| b.iter(crate::price::total));
    }
    group.throughput(Throughput::Elements(3));
    group.bench_function("fixed", |b| b.iter_custom(|count| {
        std::thread::sleep(Duration::from_micros(count));
        Duration::from_micros(5 * count)
    }));
    let set_up = || (0..10_000u64).sum::<u64>();
    group.bench_function("batched", |b| b.iter_batched(set_up, |_| crate::price::total(), BatchSize::SmallInput));
    group.finish();
    c.bench_function("other", |_| panic!("left out by the filter"));
}
""",
}
CARGO = [
    "env",
    "SHOP=open",
    "cargo",
    "--offline",
    "--config",
    'env.CURRENCY = "EUR"',
    "bench",
    "--features=heavy",
]
COMMAND = [*CARGO, "--bench", "cart", "sum", "--", "--noplot", "--nresamples", "10", "--sample-size=10"]


def test_turns_run_as_cargo_would_and_leave_the_suites_files_alone(cache):
    # The folder outlasts the test, since compiling Criterion takes half a minute.
    kept = cache.mkdir("criterion")
    results = kept / "tree/target/criterion"
    for folder in (kept / "scratch", results):
        shutil.rmtree(folder, ignore_errors=True)
    (kept / "tree/Cargo.lock").unlink(missing_ok=True)
    driver = driver_for(kept, COMMAND, FILES, CARGO_TARGET_DIR=str(results.parent))
    assert len(assert_turns_match_the_suite(driver)) == 7

    before = {file: file.stat().st_mtime_ns for file in results.rglob("*")}
    figures = {each.unit: each.samples for each in driver.turn("sum/fixed", 100, 2).results}
    assert figures == {"s": pytest.approx([5e-6] * 2), "1/s": pytest.approx([6e5] * 2)}
    assert before
    assert before == {file: file.stat().st_mtime_ns for file in results.rglob("*")}
    with pytest.raises(DriverError, match="no such benchmark"):
        driver.turn("other", 1, 1)
    defining = [name for name in FILES if driver.defines(driver.site.folder / name, "sum/1")]
    assert defining == ["shop/benches/cart/main.rs", "shop/benches/cart/sums.rs"]

    for name in ("sum/10", "sum/batched"):
        assert 5 < instructions(driver, name) < 2000  # without the set-up

    # Names are whole in Criterion's folder. This command also runs the library, which has no benchmarks.
    site = replace(driver.site, output_paths=["target/criterion"])
    saving = find_driver([*CARGO, "sum"], site)
    saving.prepare()
    series = results_of(driver, Invocation(COMMAND, site.output_paths))
    assert set(saving.names()) == {name for name, _ in series} != set(driver.names())
    longest = max(saving.names(), key=len)
    turn = {(each.name, each.metric) for each in saving.turn(longest, 1, 1).results}
    assert turn == {each for each in series if each[0] == longest}
    assert turn == results_of(saving, *saving.part_of_suite([longest]))


def plain_package(folder, text):
    """A package whose one benchmark program prints the text, with no harness."""
    (folder / "tree/benches").mkdir(parents=True)
    (folder / "tree/Cargo.toml").write_text(f"# criterion\n{PACKAGE}")
    (folder / "tree/benches/cart.rs").write_text(f'fn main() {{ print!("{text}") }}')
    environment = {name: value for name, value in os.environ.items() if name != "CARGO_TARGET_DIR"}
    return Site(folder / "tree", environment, folder / "scratch")


@pytest.mark.parametrize("form", ["env CARGO_TARGET_DIR=SHARED|", "|--target-dir SHARED"])
def test_trees_whose_command_names_one_target_folder_run_their_own_programs(tmp_path, form):
    program, options = (
        [word.replace("SHARED", str(tmp_path)) for word in part.split()] for part in form.split("|")
    )
    sites = [plain_package(tmp_path / side, side) for side in ("base", "head")]
    built = [(site, *cargo.build(program, ["cargo"], options, [], site)) for site in sites]
    assert [site.run(each.command()).stdout for site, each in built] == [b"base", b"head"]


def test_a_program_that_was_built_again_is_refused(tmp_path):
    site = plain_package(tmp_path, "head")
    (program,) = cargo.build([], ["cargo"], [], [], site)
    (site.folder / "benches/cart.rs").write_text("fn main() {}")
    cargo.build([], ["cargo"], [], [], site)
    with pytest.raises(DriverError, match="another build"):
        program.command()


def test_a_target_of_another_harness_is_refused(tmp_path):
    plain_package(tmp_path, "")
    with pytest.raises(DriverError, match=r"cart\.rs is not for Criterion"):
        driver_for(tmp_path, ["cargo", "bench"], {}).prepare()


@pytest.mark.parametrize(
    ("command", "is_driven"),
    [
        ("cargo +stable --color never bench -p shop", True),
        ("cargo bench --manifest-path plain/Cargo.toml", False),
        ("cargo bench --no-run", False),
        ("cargo run --bin bench", False),
        ("cargo criterion", False),
    ],
)
def test_only_cargo_bench_with_criterion_has_this_driver(tmp_path, command, is_driven):
    assert bool(driver_for(tmp_path, command.split(), FILES | {"plain/Cargo.toml": PACKAGE})) == is_driven

import os
from collections import Counter
from pathlib import Path

import pytest

from benchgate.model.profiles import Cost
from benchgate_runner.drivers.driver import DriverError, Invocation
from tests.support.driven import assert_turns_match_the_suite, driver_for, results_of

# The variable tries another installation of Vitest.
MODULES = Path(os.environ.get("VITEST_MODULES") or Path(__file__).parent / "node/node_modules")
VITEST = ["node_modules/.bin/vitest", "bench"]
FILES = {
    "package.json": '{"type": "module"}',
    "vitest.config.js": """export default {
        resolve: { alias: { "@shop": new URL("src", import.meta.url).pathname } },
        test: { setupFiles: ["prices.js"], includeSource: [], benchmark: { includeSource: ["src/tax.js"] } },
    }""",
    "prices.js": "globalThis.prices = [1, 2]",
    "src/cart.ts": "export const sum = (all: number[]): number => all.reduce((a, b) => a + b)",
    "src/tax.js": 'if (import.meta.vitest) import.meta.vitest.bench("tax", () => {}, { time: 1, warmupTime: 1 })',
    "cart.bench.ts": """import { bench, describe } from "vitest"
        import { sum } from "@shop/cart"
        const brief = { time: 1, warmupTime: 1 }
        describe("cart", () => {
            describe("", () => { describe("é (a+b)", () => { bench("sum", () => { sum(prices) }, brief) }) })
            bench("wait", () => new Promise((done) => setTimeout(done, 5)), brief)
            bench("left out", () => { throw new Error("by the filter") })
            bench.skip("sum again", () => {})
        })""",
    "other.bench.js": 'throw new Error("left out by the filter")',
}
SUM, WAIT, TAX = "cart.bench.ts > cart > é (a+b) > sum", "cart.bench.ts > cart > wait", "src/tax.js > tax"


def vitest_for(tmp_path, command, files):
    assert MODULES.is_dir(), "run `make vitest`"
    # Vite keeps its caches in node_modules, so the project gets a folder of its own.
    (own := tmp_path / "tree/node_modules").mkdir(parents=True)
    for name in (".bin", "vitest"):
        (own / name).symlink_to(MODULES / name)
    return driver_for(tmp_path, command, files)


def benchmarks(source):
    return {"a.bench.mjs": f'import {{ bench }} from "vitest"\n{source}'}


def files_in(driver):
    return {file: file.stat().st_mtime_ns for file in driver.site.folder.rglob("*") if file.is_file()}


def test_turns_keep_the_config_and_the_filters_and_come_in_any_order(tmp_path):
    command = [*VITEST, "cart", "tax", "-t", "sum|wait|tax", "--outputJson", "out/mine.json"]
    driver = vitest_for(tmp_path, command, FILES)
    assert sorted(assert_turns_match_the_suite(driver)) == sorted([SUM, WAIT, TAX])
    assert SUM.rpartition(" > ")[0] in (driver.site.folder / "out/mine.json").read_text()
    before = files_in(driver)
    with driver.session([WAIT, TAX, SUM], seed=1) as session:
        assert session.turn(TAX, 1, 1).results[0].name == TAX
        assert min(session.turn(WAIT, 2, 2).results[0].samples) > 0.003
        with pytest.raises(DriverError, match="no such benchmark"):
            session.enter("cart.bench.ts > cart > left out")
    assert files_in(driver) == before
    defining = [
        (file, name)
        for file in FILES
        for name in (SUM, TAX)
        if driver.defines(driver.site.folder / file, name)
    ]
    assert defining == [("cart.bench.ts", SUM)]


def test_json_gives_the_series_of_the_printed_tables(tmp_path):
    driver = vitest_for(tmp_path, [*VITEST, "cart", "-t", "sum|wait"], FILES)
    printed = Invocation([*driver.program, *driver.arguments, "--run"])
    assert driver.suite().output_paths
    assert (
        results_of(driver, driver.suite()) == results_of(driver, printed) == {(SUM, "time"), (WAIT, "time")}
    )


def test_set_ups_are_untimed_and_never_outrun(tmp_path):
    source = """import { appendFileSync } from "node:fs"
        let clock = 0, stock = 0
        const note = (text) => { clock += 1000; appendFileSync("notes", text + "\\n") }
        bench("take", () => { clock += 2; if (--stock < 0) throw new Error("none left") }, {
            time: 0, iterations: 4, warmupTime: 0, warmupIterations: 2, now: () => clock,
            setup: async (task, mode) => { stock = 4; note(`+${mode}`); task.opts.beforeEach = () => clock++ },
            teardown: (task, mode) => note(`-${mode}`),
        })
        bench("broken", async () => { throw new Error("out of tea") })
        bench("twin", () => {})
        bench("twin", () => {})"""
    driver = vitest_for(tmp_path, VITEST, benchmarks(source))
    take, broken, twin, other = driver.names()
    assert other.endswith("twin[occurrence=2]")  # as the reader names it
    with driver.session([take, broken, twin], seed=1) as session:
        session.enter(take)
        assert session.turn(take, 2, 2).results[0].samples == pytest.approx([0.002] * 2)
        assert session.turn(take, 50, 1).results[0].samples == pytest.approx([0.002])
        with pytest.raises(DriverError, match="out of tea"):
            session.enter(broken)
        with pytest.raises(DriverError, match="several benchmarks have this name"):
            session.enter(twin)
    notes = (driver.site.folder / "notes").read_text().split()
    assert notes == ["+warmup", "-warmup", "+run", "-run", "+run", "-run"]


def test_a_profile_has_the_lines_of_work_and_waits_and_neither_harness_nor_hooks(tmp_path):
    work = """interface Item {
            price: number
        }

        export function total(count: number): number {
            let sum = 0
            for (let item = 0; item < count; item++) sum += Math.sin(item)
            return sum
        }"""
    source = """import { total } from "./cart.ts"
        function stock() { globalThis.kept = total(1e5) }
        function pause() { return new Promise((done) => setTimeout(done, 5)) }
        bench("order", async function order() { globalThis.kept = total(1e5); await pause() }, {
            warmupTime: 1, setup: (task) => { task.opts.beforeEach = stock },
        })"""
    driver = vitest_for(tmp_path, VITEST, benchmarks(source) | {"cart.ts": work})
    with driver.profiler("a.bench.mjs > order", 2e-3, Cost.TIME) as batch:
        profile = batch()
    folder = driver.site.folder
    order = ("order", str(folder / "a.bench.mjs"), 5)
    starts = Counter()
    for stack, cost in profile.stacks.items():
        starts[tuple(frame[:3] for frame in stack[:2])] += cost
    assert (order, ("total", str(folder / "cart.ts"), 5)) in starts
    paused = (order, ("pause", str(folder / "a.bench.mjs"), 4))
    assert starts[paused] > 0.001
    assert {stack[0].function for stack in profile.stacks} <= {"order", "(garbage collector)"}


def test_a_file_that_does_not_load_is_an_error(tmp_path):
    driver = vitest_for(tmp_path, ["npx", "vitest", "bench"], benchmarks('throw new Error("no till")'))
    with pytest.raises(DriverError, match="no till"):
        driver.prepare()


def test_another_major_version_runs_as_written_and_takes_no_turns(tmp_path):
    driver = driver_for(tmp_path, VITEST, {"node_modules/vitest/package.json": '{"version": "5.0.1"}'})
    assert driver.suite() == Invocation(VITEST)
    with pytest.raises(DriverError, match=r"version 5\.0\.1"):
        driver.prepare()


def test_a_path_in_the_config_is_not_overridden(tmp_path):
    files = {"vite.config.js": 'export default { test: { benchmark: { outputJson: "mine.json" } } }'}
    assert vitest_for(tmp_path, VITEST, files).suite() == Invocation([*VITEST, "--run"])


@pytest.mark.parametrize("command", ["npx vitest run", "make vitest bench", "npm exec vitest bench"])
def test_other_commands_have_no_driver(tmp_path, command):
    assert driver_for(tmp_path, command.split(), {}) is None

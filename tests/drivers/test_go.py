import pytest

from benchgate_runner.drivers.driver import DriverError
from tests.support.driven import assert_turns_match_the_suite, driver_for

FILES = {
    "go.mod": "module example.com/shop\n\ngo 1.19\n",
    "cart/cart.go": "package cart\n",
    "cart/testdata/items.txt": "tea\n",
    "cart/cart_test.go": """//go:build heavy

package cart

import ("flag"; "os"; "runtime"; "testing")

var size = flag.Int("size", 0, "")

func BenchmarkLoad(b *testing.B) {
    if _, err := os.Stat("testdata/items.txt"); err != nil { b.Fatal(err) }
    b.ReportMetric(float64(*size), "items")
    b.ReportMetric(float64(b.N), "turns")
    b.ReportMetric(float64(runtime.GOMAXPROCS(0)), "cores")
}
func BenchmarkLoadAll(b *testing.B) { b.Fatal("left out by the filter") }
func BenchmarkSum(b *testing.B) {
    for _, name := range []string{"n=1", "n=10", "a+b (x|y)", "size-64"} {
        b.Run(name, func(b *testing.B) { b.SetBytes(8); for i := 0; i < b.N; i++ { runtime.Gosched() } })
    }
}
""",
}
COMMAND = ["go", "test", "-tags", "heavy", "-bench", "Load$|Sum", "-benchtime=5x", "-benchmem", "./..."]
LOAD = "example.com/shop/cart.BenchmarkLoad"


def figures(turn):
    return {each.metric: each.value for each in turn.results}


def test_turns_keep_the_filter_the_tags_and_the_suites_own_flags(tmp_path):
    driver = driver_for(tmp_path, [*COMMAND, "-size", "7"], FILES)
    assert len(assert_turns_match_the_suite(driver)) == 5
    assert figures(driver.turn(LOAD, 12, 1)).items() >= {"items": 7, "turns": 12}.items()
    with pytest.raises(DriverError, match="no such benchmark"):
        driver.turn(LOAD + "Nothing", 1, 1)
    with pytest.raises(DriverError, match="left out by the filter"):
        driver.turn(LOAD + "All", 1, 1)
    defining = [name for name in FILES if driver.defines(driver.site.folder / name, LOAD)]
    assert defining == ["cart/cart_test.go"]


def test_each_number_of_processors_is_its_own_benchmark(tmp_path):
    driver = driver_for(tmp_path, [*COMMAND, "-cpu=1,3"], FILES)
    driver.prepare()
    assert [figures(driver.turn(name, 2, 1))["cores"] for name in (LOAD, f"{LOAD}-3")] == [1, 3]


def test_a_case_that_is_named_after_a_configuration_line_takes_turns(tmp_path):
    source = """package cart

import ("fmt"; "testing")

var level int

func TestMain(m *testing.M) { for level = 1; level < 3; level++ { fmt.Println("level:", level); m.Run() } }
func BenchmarkLoad(b *testing.B) { b.ReportMetric(float64(level), "items") }
"""
    driver = driver_for(tmp_path, COMMAND, FILES | {"cart/cart_test.go": source})
    driver.prepare()
    assert [figures(driver.turn(name, 2, 1))["items"] for name in driver.names()] == [1, 2]


@pytest.mark.parametrize("command", ["go test ./...", "go run ./bench -bench .", "make go test -bench ."])
def test_other_commands_have_no_driver(tmp_path, command):
    assert driver_for(tmp_path, command.split(), {}) is None

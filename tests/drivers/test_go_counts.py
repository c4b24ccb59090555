import pytest

from benchgate.model.profiles import Cost
from tests.support.compared import Compared, checkout, instructions, profile_of, work_of

pytestmark = pytest.mark.slow

SHOP = """package shop

var Kept []byte

func tax(state int) int {
    for i := 0; i < 100; i++ { state = state*3 ^ i }
    return state
}

func Price(state int) int {
    for i := 0; i < 100; i++ { state = state*5 ^ i }
    return tax(state)
}

func Wrap() {
    for i := 0; i < 50; i++ { Kept = make([]byte, 64) }
}
"""
BENCHMARKS = """package shop

import ("os"; "testing")

var sink int
var text, _ = os.ReadFile("shop" + os.Getenv("UNSET") + ".md")

func BenchmarkPrice(b *testing.B) {
    for i := 0; i < 20; i++ { Wrap() }
    b.Run("small", func(b *testing.B) {
        for i := 0; i < 20; i++ { Wrap() }
        for i := 0; i < b.N; i++ { sink = Price(sink) }
    })
}
func BenchmarkWrap(b *testing.B) { for i := 0; i < b.N; i++ { Wrap() } }
func BenchmarkPaused(b *testing.B) {
    for i := 0; i < b.N; i++ { b.StopTimer(); Wrap(); b.StartTimer(); sink = Price(sink) }
}
"""
FILES = {
    "go.mod": "module example.com/shop\n\ngo 1.19\n",
    "shop.go": SHOP,
    "shop_test.go": BENCHMARKS,
    "shop.md": "tea\n",
    "guide.md": "# How to order\n",
    "cart/cart_test.go": 'package cart\nimport "testing"\nfunc BenchmarkAdd(b *testing.B) { b.SetBytes(1) }\n',
}
SLOWER = SHOP.replace("i < 100", "i < 110", 1).replace("i < 50", "i < 51")
UNUSED = (
    "var pads [][]byte\nfunc init() { for i := 0; i < 777; i++ { pads = append(pads, make([]byte, i)) } }\n"
)
COMMAND = ["go", "test", "-bench=.", "./..."]
PRICE, WRAP, PAUSED = (f"example.com/shop.Benchmark{each}" for each in ("Price/small", "Wrap", "Paused"))


@pytest.fixture(scope="module")
def sides(tmp_path_factory):
    base, head = map(tmp_path_factory.mktemp, ("base", "head-with-a-longer-name"))
    return Compared(
        checkout(base, COMMAND, FILES), checkout(head, COMMAND, FILES, {"shop.go": SLOWER + UNUSED})
    )


def test_counts_and_causes_are_those_of_the_timed_code(sides):
    assert sides.ratio(PRICE) == pytest.approx(1.05, abs=0.01)
    inlined = sides.first_cause(PRICE, Cost.WORK)
    assert (inlined.function, inlined.file, inlined.line) == ("example.com/shop.tax", "shop.go", 5)
    assert sides.ratio(WRAP) == pytest.approx(1.02, abs=0.002)
    assert (
        max(work_of(sides.base, PAUSED).instructions) < 2500 < profile_of(sides.base, WRAP, Cost.WORK).total
    )


def test_allocations_have_their_sites(sides):
    assert profile_of(sides.base, WRAP, Cost.ALLOCATED_BYTES).total == pytest.approx(50 * 64, rel=0.05)
    site = sides.first_cause(WRAP, Cost.ALLOCATIONS)
    assert (site.function, site.line, site.in_diff) == ("example.com/shop.Wrap", 15, True)


def test_a_package_is_unaffected_by_what_it_neither_builds_in_nor_reads(sides):
    assert sides.head.unaffected([sides.head.site.folder / "guide.md"], pytest.fail) == sides.head.names()
    for changed in ("shop.go", "shop.md"):
        assert sides.unaffected(changed) == ["example.com/shop/cart.BenchmarkAdd"]


def test_namesakes_each_have_their_own_count_and_profile(tmp_path):
    source = """package shop
import ("fmt"; "testing")
var level, sink int
func TestMain(m *testing.M) { for level = 1; level < 4; level += 2 { fmt.Println("level:", level); m.Run() } }
func BenchmarkSum(b *testing.B) { for i := 0; i < b.N*level*200000; i++ { sink += i } }
"""
    driver = checkout(tmp_path, COMMAND, {"go.mod": FILES["go.mod"], "shop_test.go": source})
    low, high = (instructions(driver, name) for name in driver.names())
    assert high / low == pytest.approx(3, rel=0.01)
    assert profile_of(driver, driver.names()[0], Cost.WORK).total == pytest.approx(low, rel=0.01)

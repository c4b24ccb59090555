"""Code that has only moved does not block. The programs and their counts are real, and the times are stated."""

import subprocess

import pytest

from benchgate_runner.turns.variables import read_variables
from tests.cli.test_turns import GO, QUICK_GO, change, run

pytestmark = pytest.mark.slow

BENCHMARKS = """package shop

import ("reflect"; "testing"; "time")

func measure(b *testing.B, work func() int) {
    for i := 0; i < b.N; i++ { work() }
    time.Sleep(time.Millisecond) // so that CPU time does not stand for the stated time
    pushed := reflect.ValueOf(Last).Pointer()-reflect.ValueOf(First).Pointer() > 200
    stated := 1e6
    if b.Name() == "BenchmarkLonger" { stated = 4 * float64(Steps) }
    if pushed { stated *= 1.1 }
    b.ReportMetric(stated, "ns/op")
}
func BenchmarkMoved(b *testing.B) { measure(b, Moved) }
func BenchmarkDearer(b *testing.B) { measure(b, Dearer) }
func BenchmarkLonger(b *testing.B) { measure(b, Longer) }
"""


def code(unused="", operator="+", steps=250_000):
    """The loops are so long that a count needs no process to find its length."""

    def loop(name, end, operator):
        return f"func {name}() (x int) {{ for i := 1; i < {end}; i++ {{ x = (x ^ x>>3) {operator} i }}; return }}"

    return {
        "shop.go": f"""package shop
var Steps, Hook = 0, func() {{}}
func First() {{}}
func unused() {{ {unused} }}
func Last() {{}}
func init() {{ Steps, Hook = {steps}, unused }}
{loop("Moved", 250_000, "+")}
{loop("Dearer", 250_000, operator)}
{loop("Longer", "Steps", "+")}
"""
    }


def test_only_the_same_instructions_at_other_addresses_are_excused(project):
    project.commit(files={"go.mod": "module shop\ngo 1.19\n", "shop_test.go": BENCHMARKS, **code()})
    project.env |= QUICK_GO
    change(project, code('println("a"); ' * 30, operator="*", steps=275_000))
    check = run(project, effort=["--no-explain"])
    assert check.named("regressed") == ["shop.BenchmarkDearer", "shop.BenchmarkLonger"]
    moved = check.row("Moved")
    assert (moved["status"], moved["reason"], round(moved["change_percent"])) == ("stable", "layout", -10)
    assert "Slower only by the layout of its code" in project.benchgate("check").out


def test_a_bisection_sees_past_a_larger_step_that_is_only_layout(project, tmp_path):
    good = project.commit(files={"go.mod": "module shop\ngo 1.19\n", "shop_test.go": BENCHMARKS, **code()})
    project.env |= QUICK_GO
    culprit = project.commit(files=code(steps=257_500))
    moved = project.commit(files=code('println("a"); ' * 30, steps=257_500))
    options = ("--json", "--no-explain", "--data", tmp_path / "data", "--good", good)
    answer = project.ok("bisect", *options, "--benchmark", "BenchmarkLonger", *GO).json
    assert (answer["commit"], answer["metric"], answer["layout_step"]) == (culprit, "instructions", moved)


@pytest.mark.parametrize("linking", ["-pie", "-no-pie"])
def test_a_variables_value_counts_and_an_address_in_it_does_not(tmp_path, linking):
    def variables(before, delay):
        source = f"{before} int main() {{}} struct R {{ int (*f)(); long delay; }} retry{{main, {delay}}};"
        command = ["c++", "-fPIE", linking, "-x", "c++", "-", "-o", tmp_path / "program"]
        subprocess.run(command, input=source, text=True, check=True)
        return read_variables(tmp_path / "program")["retry"]

    assert variables("", 50) == variables("int unused(int a) { return a / 7; }", 50) != variables("", 250)

from tabulate import tabulate

from benchgate.report.text import text_table


def test_a_table_is_laid_out_as_tabulate_does():
    rows = [
        {"name": " µs ", "n": "007", "a long heading": ""},
        {"name": "longer than it", "n": "", "late": "x"},
    ]
    for some in (rows, rows[:1], []):
        assert text_table(some) == tabulate(some, headers="keys", disable_numparse=True)

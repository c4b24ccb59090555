"""Measures single benchmarks on base and head in short turns, each until it is settled.

settling    which benchmarks to measure
schedule    rounds of fresh sessions, within a time budget
rounds      one benchmark's turns, and the length of batch that stands for it
track       the clock, and the value that stands for a side in a round
witness     the instructions of a benchmark that looks slower
layout      whether a small slowdown is only the work of the linker, by counts, `machine_code` and `variables`
control     whether a move is only that between the checkout and a worktree
runs        the two runs in which the rounds are stored
"""

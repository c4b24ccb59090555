"""Bisection with a real harness. `benchgate bisect` and the job loop share it.

bisection   probes the commits that the statistical search asks for
probes      the commits' builds, probes that are whole runs, and the log of probes
reference   probes that are turns of one benchmark with the good commit
counted     probes that are counts of instructions, to see past layout
answer      what was found, for people and as JSON
"""

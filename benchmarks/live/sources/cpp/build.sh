# The times of its start and end go to BUILD_LOG, so that the trial can set builds aside.
set -e
date +%s.%N >> "${BUILD_LOG:-/dev/null}"
c++ -O2 -o bench work.cc bench_*.cc -lbenchmark_main -lbenchmark -pthread
date +%s.%N >> "${BUILD_LOG:-/dev/null}"

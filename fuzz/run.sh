#!/bin/sh
# Usage: run.sh TARGET [SECONDS [libFuzzer options]]
set -eu
cd "$(dirname "$0")"
target=$1
seconds=${2:-600}
shift $(($# < 2 ? $# : 2))

# Naming the host as the target keeps the coverage flags away from build scripts and macros.
host=$(rustc --print host-tuple)
RUSTFLAGS="-Cpasses=sancov-module -Cllvm-args=-sanitizer-coverage-level=4 \
-Cllvm-args=-sanitizer-coverage-inline-8bit-counters -Cllvm-args=-sanitizer-coverage-pc-table \
-Cllvm-args=-sanitizer-coverage-trace-compares --cfg fuzzing" \
    cargo build --target-dir target --target "$host" --bin "$target"

mkdir -p "corpus/$target" findings
fixtures=../crates/formats/src
case $target in
gmsh) cp $fixtures/mesh/fixtures/*.msh corpus/gmsh ;;
vtk) cp $fixtures/mesh/fixtures/*.vt? corpus/vtk ;;
array) cp $fixtures/array/fixtures/* corpus/array ;;
*) cp "seeds/$target"/* "corpus/$target" ;;
esac

if [ -d /dev/shm ]; then export TMPDIR=/dev/shm; fi
# libFuzzer sees allocations only through a sanitizer's hooks, and silently drops their limit without one.
hooks=$(c++ -print-file-name=liblsan.so)
[ -f "$hooks" ] || { echo "liblsan.so is missing; install GCC's LeakSanitizer" >&2; exit 1; }
export LD_PRELOAD="$hooks" LSAN_OPTIONS=detect_leaks=0
exec "target/$host/debug/$target" -rss_limit_mb=1024 -malloc_limit_mb=512 -timeout=10 \
    -max_total_time="$seconds" -len_control=0 -detect_leaks=0 -print_final_stats=1 \
    -artifact_prefix="findings/$target-" "$@" "corpus/$target"

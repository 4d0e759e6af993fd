//! Legacy VTK and VTU files, read and built into a mesh. The seeds, not the code, tell the two mesh targets apart.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| driftwell_fuzz::read_and_build_mesh(bytes));

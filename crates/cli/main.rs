//! The `driftwell` command.

fn main() {}

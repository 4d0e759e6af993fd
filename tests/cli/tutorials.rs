//! The tutorials' commands, run as they stand in their pages.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use crate::sandbox::{BINARY, Outcome, Sandbox};

/// Runs each `sh` block of `docs/PAGE` in a shell of its own, and requires every command to succeed. They start
/// in a folder that stands in for the repository's root and holds a copy of `examples/EXAMPLE`. Gives that
/// folder, and each block's outcome.
pub fn follow(page: &str, example: &str) -> (Sandbox, Vec<Outcome>) {
    let (root, sandbox) = (Path::new(env!("CARGO_MANIFEST_DIR")), Sandbox::new(""));
    let folder = Path::new("examples").join(example);
    fs::create_dir_all(sandbox.path(&folder)).unwrap();
    for entry in fs::read_dir(root.join(&folder)).unwrap().map(Result::unwrap) {
        fs::copy(entry.path(), sandbox.path(folder.join(entry.file_name()))).unwrap();
    }
    let search = format!("{}:{}", Path::new(BINARY).parent().unwrap().display(), env::var("PATH").unwrap());
    let run = |rest: &str| {
        let block = rest.split_once("```").expect("a block is not closed").0;
        let mut shell = Command::new("sh");
        shell.args(["-ec", block]).current_dir(sandbox.path("")).env("PATH", &search);
        Outcome::new(block, shell.output().unwrap()).exits(0)
    };
    let text = fs::read_to_string(root.join("docs").join(page)).unwrap();
    let outcomes: Vec<_> = text.split("```sh\n").skip(1).map(run).collect();
    assert!(!outcomes.is_empty(), "{page} has no commands");
    (sandbox, outcomes)
}

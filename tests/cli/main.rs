//! Tests of the real binary, each in a temporary folder of its own.

mod grid;
mod posterior;
mod sandbox;

mod calibration;
mod check;
mod external;
mod forward;
#[cfg(unix)]
mod interruption;
mod merge;
mod options;
mod resume;
mod run;
mod verdict;

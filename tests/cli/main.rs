//! Tests of the real binary, each in a temporary folder of its own.

mod grid;
mod posterior;
mod sandbox;
#[cfg(unix)]
mod tutorials;

mod calibration;
mod check;
mod correlated;
mod darcy;
mod external;
mod forward;
mod init;
#[cfg(unix)]
mod interruption;
mod jumps;
mod membrane;
mod merge;
mod meshless;
mod options;
mod photoacoustic;
mod pictures;
mod predict;
mod released;
mod resume;
mod run;
mod study;
mod verdict;

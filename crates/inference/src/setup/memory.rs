//! An estimate of a run's memory, made before anything large is allocated.

use std::sync::LazyLock;

use driftwell_param::Basis;
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate};

use super::{Inputs, Setup};
use crate::error::{Result, refuse};

/// The machine's memory, or its container's or job's if that is less.
static LIMIT: LazyLock<f64> = LazyLock::new(|| {
    let Ok(mut system) = sysinfo::System::new() else { return f64::INFINITY };
    system.refresh_memory();
    // A scheduler's limit is on the process's own group, and a container's on the root.
    let own = sysinfo::get_current_pid().ok().and_then(|pid| {
        system.refresh_processes_specifics(
            ProcessesToUpdate::Some(&[pid]),
            false,
            ProcessRefreshKind::nothing(),
        );
        system.process(pid)?.cgroup_limits()
    });
    let total =
        own.or_else(|| system.cgroup_limits()).map_or(system.total_memory(), |limits| limits.total_memory);
    if total == 0 { f64::INFINITY } else { total as f64 }
});

/// Bytes at the peak of a run, without the observations.
pub(crate) fn estimate_memory(setup: &Setup, resolution: usize, modes: usize) -> f64 {
    let (domain, equation) = (&setup.domain, &setup.equation);
    let (nodes, modes) = (domain.nodes(resolution, domain.order), modes as f64);
    let fill = nodes * [3.0, 4.0 * nodes.log2(), 13.0 * nodes.cbrt()][domain.dimension() - 1];
    // The mesh check's finer mesh takes the most for each node.
    let per_node = [1e3, 4e3, 2e4][domain.dimension() - 1];
    let basis = if domain.box_size().is_some() { 3.0 * modes.min(200.0) } else { 4.0 * modes };
    let per_operator = 24.0 * fill + nodes * per_node / 4.0;
    // A state on the finer mesh.
    let per_channel = nodes * 16.0 * (1 << domain.dimension()) as f64;
    4e7 + equation.shares.len() as f64 * per_operator
        + equation.channels() as f64 * per_channel
        + nodes * (0.75 * per_node + 8.0 * basis)
        + 40.0 * modes * modes.min(2000.0)
}

pub(crate) fn require_memory(setup: &Setup, resolution: usize, modes: usize) -> Result<()> {
    let domain = &setup.domain;
    let what =
        format!("a mesh of about {:.0} nodes with {modes} modes", domain.nodes(resolution, domain.order));
    require(
        estimate_memory(setup, resolution, modes),
        &what,
        &format!("lower {} or prior.modes", domain.key()),
    )
}

/// Absorbed energy needs the field at every observation, which off a grid takes a table of the modes there.
pub(crate) fn require_room_at_observations(inputs: &Inputs, basis: &Basis) -> Result<()> {
    let observations = &inputs.observations;
    let sheets = observations.sheets.iter().filter(|_| inputs.setup.equation.absorbed.is_some());
    let entries: usize =
        sheets.map(|&channel| basis.sample(&observations.points_of(channel)).new_entries()).sum();
    let what = format!("{} modes at {} scattered points", basis.modes(), observations.values.len());
    require(20.0 * entries as f64, &what, "lower prior.modes, or give the observations on a grid")
}

/// Bytes for a model that has no mesh, once they are known to be at hand. Warm-up's draws and gradients take
/// the most.
pub(crate) fn require_room_without_mesh(unknowns: usize) -> Result<u64> {
    let bytes = 3e7 + unknowns as f64 * 3e4;
    require(bytes, &format!("a state of {unknowns} numbers"), "use fewer points or rows")
        .map(|()| bytes as u64)
}

pub(super) fn require(bytes: f64, what: &str, mend: &str) -> Result<()> {
    if bytes > *LIMIT {
        refuse!(
            "{what} would need about {:.0} GB of memory, and this machine has {:.0} GB; {mend}",
            bytes / 1e9,
            *LIMIT / 1e9
        );
    }
    Ok(())
}

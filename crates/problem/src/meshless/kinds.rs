//! The keys of each model that has no mesh. A new model adds one entry here.

use Type::{Count, Flag, Names, Numbers, Path, Positive, PositiveOrUnknown, Text, Texts, Word};

/// What a key takes.
#[derive(Clone, Copy)]
pub(super) enum Type {
    Positive,
    PositiveOrUnknown,
    Count(usize, usize),
    Flag,
    Word(&'static [&'static str]),
    Text,
    Path,
    /// One finite number, or a list of them.
    Numbers,
    /// One name or formula, or a list of them.
    Texts,
    /// A table of headings by role.
    Names,
}

pub(super) type Key = (&'static str, Type);

const GRID: &[Key] =
    &[("model.duration", Positive), ("model.points", Count(3, 1_000_001)), ("checks.mesh", Flag)];
const TABLE: &[Key] = &[("data.file", Path), ("data.columns", Names)];
const NOISE: &[Key] = &[("data.noise", PositiveOrUnknown), ("data.noise_guess", Positive)];
const MODES: &[Key] =
    &[("prior.modes", Count(1, 4000)), ("prior.scale", PositiveOrUnknown), ("prior.smoothness", Positive)];
const SOLVER: &[Key] =
    &[("model.resolution", Count(1, 256)), ("model.steps", Count(1, 100_000)), ("checks.mesh", Flag)];

/// Each kind with its own keys, and then the groups that it shares.
pub(super) const KINDS: [(&str, &[&[Key]]); 6] = [
    (
        "bridge",
        &[
            &[
                ("model.drift", Texts),
                ("model.potential", Text),
                ("model.gamma", Positive),
                ("model.start", Numbers),
                ("model.end", Numbers),
            ],
            GRID,
        ],
    ),
    (
        "vacancy",
        &[
            &[
                ("model.lattice", Numbers),
                ("model.spacing", Positive),
                ("model.box", Numbers),
                ("model.cutoff", Positive),
                ("model.temperature", Positive),
            ],
            GRID,
            TABLE,
        ],
    ),
    (
        "smoothing",
        &[
            &[
                ("model.drift", Texts),
                ("model.observation", Texts),
                ("model.gamma", Positive),
                ("model.duration", Positive),
                ("prior.start", Numbers),
                ("prior.start_sd", Positive),
                ("checks.mesh", Flag),
                ("data.noise", Positive),
            ],
            TABLE,
        ],
    ),
    (
        "lagrangian",
        &[
            &[
                ("model.flow", Word(&["stokes", "navier-stokes"])),
                ("model.viscosity", Positive),
                ("model.size", Positive),
                ("model.duration", Positive),
                ("model.sightings", Count(1, 100_000)),
            ],
            SOLVER,
            MODES,
            TABLE,
            NOISE,
        ],
    ),
    ("xray", &[&[("model.radius", Positive)], SOLVER, MODES, TABLE, NOISE]),
    (
        "glm",
        &[
            &[
                ("model.family", Word(&["gaussian", "logistic", "poisson"])),
                ("model.response", Text),
                ("model.predictors", Texts),
                ("model.intercept", Flag),
                ("model.trials", Text),
                ("model.exposure", Text),
                ("model.bounds", Numbers),
                ("prior.basis", Word(&["columns", "neumann", "dirichlet"])),
                ("prior.intercept_sd", Positive),
                ("prior.noise_scale", Positive),
                ("data.file", Path),
            ],
            MODES,
            NOISE,
        ],
    ),
];

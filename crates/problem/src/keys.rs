//! The words of the problem file: its sections, their keys, and the choices that keys take.

use crate::error::excerpt;
use crate::spelling::nearest;
use crate::{Centre, Descent, ElementKind, LinkKind, Method, Preconditioner, Scheme};

/// Each section with its keys. The file itself is the section without a name, and [`KINDS`] has the
/// rest of `[model]`.
pub(crate) const SECTIONS: &[(&str, &[&str])] = &[
    ("", &["domain", "model", "units", "prior", "data", "sampler", "checks", "output", "functional"]),
    (
        "domain",
        &["shape", "size", "radius", "vertices", "holes", "mesh", "cells", "refine", "order", "element"],
    ),
    ("model", &["kind"]),
    ("model.wells", &["at", "rate"]),
    ("units", &["length", "coefficient", "concentration", "value"]),
    ("prior", &["basis", "blocks", "modes", "link", "background", "scale", "smoothness", "jumps"]),
    (
        "data",
        &[
            "file",
            "noise",
            "noise_guess",
            "relative_noise",
            "correlation_length",
            "correlated_share",
            "columns",
            "array",
            "spacing",
            "origin",
            "axes",
            "mask",
            "region",
        ],
    ),
    ("data.mask", &["file", "array"]),
    ("data.columns", &["x", "y", "z", "value", "sd", "light", "wavelength"]),
    (
        "sampler",
        &[
            "method",
            "ess",
            "draws",
            "chains",
            "seed",
            "step",
            "scheme",
            "theta",
            "gradient",
            "adjusted",
            "preconditioner",
            "blocks",
            "thin",
            "max_gradients",
            "descent",
            "proxy",
        ],
    ),
    ("sampler.proxy", &["radius", "centre"]),
    ("checks", &["mesh", "diffusion"]),
    ("output", &["probes", "log_likelihood"]),
    ("functional", &["name", "of", "region", "minus", "threshold"]),
];

/// The keys of `[domain]` that describe a shape, each with the shapes that take it.
pub(crate) const SHAPE_KEYS: &[(&str, &[&str])] =
    &[("size", &["box"]), ("radius", &["disk", "ball"]), ("vertices", &["polygon"]), ("holes", &["polygon"])];

/// Each kind of model with the keys of `[model]` that it takes.
pub(crate) const KINDS: [(&str, &[&str]); 3] = [
    ("schrodinger", &["boundary"]),
    ("darcy", &["source", "wells", "boundary", "flux", "boundary_modes", "boundary_scale"]),
    (
        "photoacoustic",
        &[
            "scattering",
            "reflection",
            "refractive_index",
            "grueneisen",
            "illumination",
            "gain",
            "offset",
            "out_of_plane",
            "wavelengths",
            "extinction",
            "chromophores",
            "saturation",
            "boundary_modes",
            "boundary_scale",
        ],
    ),
];

pub(crate) const ELEMENTS: &[(&str, ElementKind)] =
    &[("simplex", ElementKind::Simplex), ("quadrilateral", ElementKind::Quadrilateral)];
pub(crate) const LINKS: &[(&str, LinkKind)] = &[("exp", LinkKind::Exp), ("softplus", LinkKind::Softplus)];
pub(crate) const METHODS: &[(&str, Method)] = &[
    ("auto", Method::Auto),
    ("ula", Method::Ula),
    ("hmc", Method::Hmc),
    ("rwm", Method::Rwm),
    ("mala", Method::Mala),
    ("pcn", Method::Pcn),
    ("theta", Method::Theta),
];
pub(crate) const PRECONDITIONERS: &[(&str, Preconditioner)] =
    &[("none", Preconditioner::None), ("prior", Preconditioner::Prior), ("laplace", Preconditioner::Laplace)];
pub(crate) const CENTRES: &[(&str, Centre)] =
    &[("mode", Centre::Mode), ("initialiser", Centre::Initialiser), ("initializer", Centre::Initialiser)];
pub(crate) const SCHEMES: &[(&str, Scheme)] =
    &[("leimkuhler-matthews", Scheme::LeimkuhlerMatthews), ("euler", Scheme::Euler)];
pub(crate) const DESCENTS: &[(&str, Descent)] =
    &[("preconditioned", Descent::Preconditioned), ("plain", Descent::Plain)];

/// The word for a choice.
pub(crate) fn word_for<T: PartialEq>(choices: &[(&'static str, T)], choice: T) -> &'static str {
    choices.iter().find(|(_, other)| *other == choice).expect("every choice has a word").0
}

/// One spelling for the ways of writing a choice.
pub(crate) fn plain_spelling(word: &str) -> String {
    let word = word.trim().to_lowercase().replace(['_', ' ', '–'], "-");
    word.replace('ö', "o").replace("o\u{308}", "o").replace("oe", "o")
}

/// One spelling for the ways of writing a key.
pub(crate) fn plain_key(key: &str) -> &str {
    match key {
        "gruneisen" | "grüneisen" | "gru\u{308}neisen" => "grueneisen",
        "center" => "centre",
        _ => key,
    }
}

/// The kinds of model that take a key of `[model]`; none for `kind` itself, or for an unknown key.
pub(crate) fn kinds_taking(key: &str) -> Vec<&'static str> {
    KINDS.iter().filter(|(_, keys)| keys.contains(&plain_key(key))).map(|&(kind, _)| kind).collect()
}

/// The keys that a section takes.
pub(crate) fn keys_of(section: &str) -> Vec<&'static str> {
    let mut keys =
        SECTIONS.iter().find(|(name, _)| *name == section).expect("every section is listed").1.to_vec();
    for &key in KINDS.iter().filter(|_| section == "model").flat_map(|kind| kind.1) {
        keys.extend((!keys.contains(&key)).then_some(key));
    }
    keys
}

/// What to say of a key that `section` does not take.
pub(crate) fn explain_unknown(section: &str, key: &str) -> String {
    let keys = keys_of(section);
    let homes = SECTIONS.iter().filter(|(home, _)| keys_of(home).contains(&key));
    let homes: Vec<String> = homes
        .map(|(home, _)| match *home {
            "" => format!("a section of its own, [{key}]"),
            "functional" => "[[functional]]".to_owned(),
            _ => format!("[{home}]"),
        })
        .collect();
    if !homes.is_empty() {
        return format!("this key belongs in {}", homes.join(" or "));
    }
    let noun = if section.is_empty() { "section" } else { "key" };
    if let Some(meant) = nearest(key, keys.iter().copied()) {
        return format!("unknown {noun}; did you mean `{meant}`?");
    }
    let elsewhere = nearest(key, SECTIONS.iter().flat_map(|(home, _)| keys_of(home)));
    let guess = elsewhere.map_or(String::new(), |meant| {
        format!(". If `{}` means `{meant}`, {}", excerpt(key), explain_unknown(section, meant))
    });
    format!("unknown {noun}; the {noun}s here are {}{guess}", keys.join(", "))
}

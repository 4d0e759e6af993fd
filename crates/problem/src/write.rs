//! From a problem back to TOML.

use std::fmt::Display;
use std::path::Path;

use toml_writer::{ToTomlKey, ToTomlValue};

use crate::keys::{ELEMENTS, LINKS, word_for};
use crate::{
    BasisKind, Column, Data, Domain, Formula, Geometry, Grid, Noise, Output, PdeProblem, Prior, Scale,
};

impl PdeProblem {
    /// The text that identifies a run, so it must not change when keys are added: only those of the first
    /// release have their defaults written out.
    pub fn identity(&self) -> String {
        let mut problem = self.clone();
        problem.domain.element.get_or_insert_default();
        // Earlier runs had none, and never said so.
        problem.prior.jumps.take_if(|jumps| !*jumps);
        problem.to_toml()
    }

    /// The problem as a file.
    ///
    /// Paths are written as they are held, so [`PdeProblem::parse`] with an empty folder gives an equal problem.
    pub fn to_toml(&self) -> String {
        let mut file = Writer::default();
        file.domain(&self.domain);
        self.model.write(&mut file);
        self.units.write(&mut file);
        file.prior(&self.prior);
        if let Some(data) = &self.data {
            file.data(data);
        }
        self.sampler.write(&mut file);
        file.section("[checks]");
        file.key("mesh", self.checks.mesh);
        file.changed("diffusion", self.checks.diffusion, true, |flag| flag);
        if self.output != Output::default() {
            file.section("[output]");
            file.optional("probes", self.output.probes.as_deref().map(path));
            file.changed("log_likelihood", self.output.log_likelihood, false, |flag| flag);
        }
        for functional in &self.functionals {
            file.section("[[functional]]");
            file.key("name", quoted(&functional.name));
            file.optional("of", functional.of.as_deref().map(quoted));
            file.optional("region", functional.region.as_ref().map(|region| quoted(&region.0)));
            file.optional("minus", functional.minus.as_ref().map(|region| quoted(&region.0)));
            file.optional("threshold", functional.threshold.map(real));
        }
        file.text
    }
}

#[derive(Default)]
pub(crate) struct Writer {
    pub text: String,
}

impl Writer {
    pub fn section(&mut self, header: &str) {
        let gap = if self.text.is_empty() { "" } else { "\n" };
        self.text += &format!("{gap}{header}\n");
    }

    pub fn key(&mut self, key: &str, value: impl Display) {
        self.text += &format!("{key} = {value}\n");
    }

    pub fn optional(&mut self, key: &str, value: Option<impl Display>) {
        if let Some(value) = value {
            self.key(key, value);
        }
    }

    /// Writes a key unless it has its default.
    pub fn changed<T: PartialEq, D: Display>(
        &mut self,
        key: &str,
        value: T,
        default: T,
        write: impl FnOnce(T) -> D,
    ) {
        self.optional(key, (value != default).then(|| write(value)));
    }

    fn domain(&mut self, domain: &Domain) {
        self.section("[domain]");
        match &domain.geometry {
            Geometry::Box { size } => {
                self.key("shape", quoted("box"));
                self.key("size", format!("{size:?}"));
            }
            Geometry::Disk { radius } => {
                self.key("shape", quoted("disk"));
                self.key("radius", real(*radius));
            }
            Geometry::Ball { radius } => {
                self.key("shape", quoted("ball"));
                self.key("radius", real(*radius));
            }
            Geometry::Polygon { vertices, holes } => {
                self.key("shape", quoted("polygon"));
                self.key("vertices", format!("{vertices:?}"));
                self.key("holes", format!("{holes:?}"));
            }
            Geometry::Mesh(file) => self.key("mesh", path(file)),
        }
        self.optional(
            "cells",
            (!domain.cells.is_empty()).then(|| one_or_list(&domain.cells, usize::to_string)),
        );
        self.optional("refine", domain.refine);
        self.key("order", domain.order);
        self.optional("element", domain.element.map(|element| quoted(word_for(ELEMENTS, element))));
    }

    fn prior(&mut self, prior: &Prior) {
        self.section("[prior]");
        let (basis, blocks) = match &prior.basis {
            BasisKind::Dirichlet => ("dirichlet", None),
            BasisKind::Neumann => ("neumann", None),
            BasisKind::Regions => ("regions", None),
            BasisKind::Blocks(counts) => ("blocks", Some(format!("{counts:?}"))),
        };
        self.key("basis", quoted(basis));
        self.optional("blocks", blocks);
        self.optional("modes", prior.modes);
        self.key("link", quoted(word_for(LINKS, prior.link)));
        let background = match &prior.backgrounds[..] {
            [] => prior.background.as_ref().map_or(quoted("unknown"), formula),
            backgrounds => table(backgrounds, formula),
        };
        self.key("background", background);
        let scale = match prior.scale {
            Scale::Fixed(scale) => real(scale),
            Scale::Theory => quoted("theory"),
            Scale::Unknown => quoted("unknown"),
        };
        self.key("scale", scale);
        self.key("smoothness", real(prior.smoothness));
        self.optional("jumps", prior.jumps);
    }

    fn data(&mut self, data: &Data) {
        self.section("[data]");
        self.key("file", one_or_list(&data.files, |file| path(file)));
        let noise = |noise| match noise {
            Noise::Fixed(noise) => real(noise),
            Noise::Unknown => quoted("unknown"),
        };
        self.optional("noise", data.noise.map(noise));
        self.optional("noise_guess", data.noise_guess.map(real));
        self.optional("relative_noise", data.relative_noise.map(noise));
        self.optional("correlation_length", data.correlation_length.map(noise));
        self.optional("correlated_share", data.correlated_share.map(noise));
        let column = |column: &Column| match column {
            Column::Name(name) => quoted(name),
            Column::Position(position) => position.to_string(),
        };
        if data.columns.contains_key("1") {
            self.key("columns", list(data.columns.values(), column));
        } else {
            for (role, value) in &data.columns {
                self.key(&format!("columns.{role}"), column(value));
            }
        }
        self.changed("array", &data.arrays[..], &[], |names| one_or_list(names, |name| quoted(name)));
        if let Some(Grid { spacing, origin, axes }) = &data.grid {
            self.key("spacing", format!("{spacing:?}"));
            self.optional("origin", (!origin.is_empty()).then(|| format!("{origin:?}")));
            self.optional("axes", (!axes.is_empty()).then(|| quoted(axes)));
        }
        if let Some(mask) = &data.mask {
            self.optional("mask.file", mask.file.as_deref().map(path));
            self.optional("mask.array", mask.name.as_deref().map(quoted));
        }
        self.optional("region", data.region.as_ref().map(formula));
    }
}

pub(crate) fn list<T>(items: impl IntoIterator<Item = T>, write: impl Fn(T) -> String) -> String {
    format!("[{}]", items.into_iter().map(write).collect::<Vec<_>>().join(", "))
}

pub(crate) fn one_or_list<T>(items: &[T], write: impl Fn(&T) -> String) -> String {
    if let [only] = items { write(only) } else { list(items, write) }
}

/// An inline table whose keys are the user's own names.
pub(crate) fn table<T>(entries: &[(String, T)], write: impl Fn(&T) -> String) -> String {
    let entries = entries.iter().map(|(name, value)| format!("{} = {}", name.to_toml_key(), write(value)));
    format!("{{ {} }}", entries.collect::<Vec<_>>().join(", "))
}

pub(crate) fn quoted(text: &str) -> String {
    text.to_toml_value()
}

pub(crate) fn path(path: &Path) -> String {
    quoted(&path.to_string_lossy())
}

/// The shortest digits that read back exactly, with an exponent where that is shorter.
pub(crate) fn real(value: f64) -> String {
    format!("{value:?}")
}

/// Other TOML readers may refuse an integer beyond 63 bits, so that one is quoted.
pub(crate) fn whole(value: u64) -> String {
    if i64::try_from(value).is_ok() { value.to_string() } else { quoted(&value.to_string()) }
}

pub(crate) fn formula(formula: &Formula) -> String {
    formula.as_literal().map_or_else(|| quoted(&formula.to_string()), real)
}

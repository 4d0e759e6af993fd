//! A problem as plain data, with its defaults.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crate::{Formula, Model, Sampler, Units};

/// Everything that the problem file of an equation on a mesh says.
#[derive(Clone, Debug, PartialEq)]
pub struct PdeProblem {
    /// Where the equation holds, and how it is discretised.
    pub domain: Domain,
    /// The equation.
    pub model: Model,
    /// What the numbers are measured in.
    pub units: Units,
    /// What is believed of the coefficient before the data.
    pub prior: Prior,
    /// The observations, which some commands do without.
    pub data: Option<Data>,
    /// How the posterior is explored.
    pub sampler: Sampler,
    /// Which checks are made on the result.
    pub checks: Checks,
    /// What is kept besides the draws.
    pub output: Output,
    /// Averages of the coefficient to report.
    pub functionals: Vec<Functional>,
}

/// The `[domain]` section.
#[derive(Clone, Debug, PartialEq)]
pub struct Domain {
    /// A shape or a mesh file.
    pub geometry: Geometry,
    /// Cells along the longest side of a shape, or along each side of a box. Empty leaves them to the data.
    pub cells: Vec<usize>,
    /// Levels of uniform refinement. For a shape, each doubles `cells`.
    pub refine: Option<usize>,
    /// The degree of the elements, 1 or 2.
    pub order: usize,
    /// The cells that a shape is cut into, if the problem says.
    pub element: Option<ElementKind>,
}

/// The region of space.
#[derive(Clone, Debug, PartialEq)]
pub enum Geometry {
    /// An interval, rectangle or cuboid with a corner at the origin.
    Box {
        /// The lengths of its 1 to 3 sides.
        size: Vec<f64>,
    },
    /// A disk centred on the origin.
    Disk {
        /// Its radius.
        radius: f64,
    },
    /// A ball centred on the origin.
    Ball {
        /// Its radius.
        radius: f64,
    },
    /// A polygon in the plane.
    Polygon {
        /// The corners of its outline, in order.
        vertices: Vec<[f64; 2]>,
        /// The corners of each hole, in order.
        holes: Vec<Vec<[f64; 2]>>,
    },
    /// A mesh file.
    Mesh(PathBuf),
}

/// The cells that a shape is cut into.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ElementKind {
    /// Segments, triangles or tetrahedra.
    #[default]
    Simplex,
    /// Quadrilaterals, or hexahedra in 3D.
    Quadrilateral,
}

/// The `[prior]` section: coefficient = background · link(F), with F a Gaussian field.
#[derive(Clone, Debug, PartialEq)]
pub struct Prior {
    /// The functions that F is expanded in.
    pub basis: BasisKind,
    /// How many eigenfunctions are used. `None` leaves it to the data.
    pub modes: Option<usize>,
    /// The map from F to a positive factor.
    pub link: LinkKind,
    /// The coefficient where F is zero. `None` means that it is inferred.
    pub background: Option<Formula>,
    /// With spectra, the backgrounds of chromophores by name. If there are any, `background` is `None`.
    pub backgrounds: Vec<(String, Formula)>,
    /// The standard deviation of the first mode.
    pub scale: Scale,
    /// The power of the eigenvalue by which the modes' variances fall.
    pub smoothness: f64,
    /// Whether F may jump between the regions of a mesh file. `None` means that it may unless `modes` is given.
    pub jumps: Option<bool>,
}

impl Default for Prior {
    fn default() -> Self {
        Self {
            basis: BasisKind::default(),
            modes: None,
            link: LinkKind::default(),
            background: None,
            backgrounds: Vec::new(),
            scale: Scale::default(),
            smoothness: 2.0,
            jumps: None,
        }
    }
}

/// The functions that the field is expanded in.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum BasisKind {
    /// Eigenfunctions of −Δ that vanish on the boundary.
    #[default]
    Dirichlet,
    /// Eigenfunctions of −Δ with no flux through the boundary.
    Neumann,
    /// One constant for each physical group.
    Regions,
    /// One constant for each block of a grid with these counts along the axes.
    Blocks(Vec<usize>),
}

/// The map from the field to a positive factor.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum LinkKind {
    /// e^F.
    #[default]
    Exp,
    /// ln(1 + e^F)/ln 2.
    Softplus,
}

/// The size of the prior.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Scale {
    /// The standard deviation of the first mode.
    Fixed(f64),
    /// Shrinking with the number of observations, as in the theory.
    Theory,
    /// Inferred.
    #[default]
    Unknown,
}

/// The `[data]` section.
#[derive(Clone, Debug, PartialEq)]
pub struct Data {
    /// The table or the array file of observations, or one for each image: lights run fastest, and then
    /// wavelengths.
    pub files: Vec<PathBuf>,
    /// `None` means the table's `sd` column if it has one, and else unknown.
    pub noise: Option<Noise>,
    /// The median of the prior on an unknown noise.
    pub noise_guess: Option<f64>,
    /// The share of the signal in sd² = noise² + (relative_noise · signal)². `None` means zero.
    pub relative_noise: Option<Noise>,
    /// Two errors r apart have the correlation share · exp(−r/length). `None` means independent errors.
    pub correlation_length: Option<Noise>,
    /// The share in that correlation. `None` means unknown.
    pub correlated_share: Option<Noise>,
    /// The column of each role: `x`, `y`, `z`, `value`, `sd`, `light` or `wavelength`. A list, whose roles
    /// depend on the dimension, is held under the keys `"1"`, `"2"` and so on.
    pub columns: BTreeMap<String, Column>,
    /// The name of the array to read from an array file, or one for each image. Empty means its only one.
    pub arrays: Vec<String>,
    /// Where the elements of an image lie. `None` means that the array is a table.
    pub grid: Option<Grid>,
    /// Which elements are kept. `None` means all.
    pub mask: Option<Mask>,
    /// Only observations at which this is not zero are kept.
    pub region: Option<Formula>,
}

/// The keys `data.spacing`, `data.origin` and `data.axes`.
#[derive(Clone, Debug, PartialEq)]
pub struct Grid {
    /// The step from one element to the next along x, y and z, or one step for all. A negative one mirrors.
    pub spacing: Vec<f64>,
    /// The centre of the first element. Empty if left out, which means that the image starts at 0:
    /// for a mirrored axis that takes the image's size.
    pub origin: Vec<f64>,
    /// The coordinate along which each index runs, such as `"yx"`, with `l` for lights and `w` for
    /// wavelengths. Empty if left out, which serves one dimension only.
    pub axes: String,
}

/// An array that is not zero where the observations are kept. At least one of the fields is set.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mask {
    /// `None` means the file of the observations.
    pub file: Option<PathBuf>,
    /// `None` means the file's only array.
    pub name: Option<String>,
}

/// A number that describes the observations' errors, such as their standard deviation.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Noise {
    /// Known, and the same for all.
    Fixed(f64),
    /// Inferred.
    Unknown,
}

/// A column of a table.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Column {
    /// By its header.
    Name(String),
    /// By its position, from 1.
    Position(usize),
}

/// The `[checks]` section.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Checks {
    /// Whether the answer is compared with that on a finer mesh.
    pub mesh: bool,
    /// Whether the light is checked to be diffuse. Not so when the diffusion model is itself the definition.
    pub diffusion: bool,
}

impl Default for Checks {
    fn default() -> Self {
        Self { mesh: true, diffusion: true }
    }
}

/// The `[output]` section.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Output {
    /// A table of points at which every draw of the coefficient is kept.
    pub probes: Option<PathBuf>,
    /// Whether the log likelihood of each observation is kept.
    pub log_likelihood: bool,
}

/// A `[[functional]]` section: the mean of the coefficient over a region.
#[derive(Clone, Debug, PartialEq)]
pub struct Functional {
    /// A unique name of letters, digits and underscores.
    pub name: String,
    /// With spectra, what is averaged: the name of a chromophore, or `"saturation"`.
    pub of: Option<String>,
    /// `None` means the whole domain.
    pub region: Option<Region>,
    /// A region whose mean is subtracted, to make a contrast.
    pub minus: Option<Region>,
    /// A value for which the probability of exceeding it is also reported.
    pub threshold: Option<f64>,
}

/// The name of a physical group, or else a formula that is non-zero inside. Only the mesh can tell which.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Region(pub String);

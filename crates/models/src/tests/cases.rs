//! Small problems that between them use every feature of the equation, the parameterisation and the noise.

use driftwell_fem::Boundary;
use driftwell_param::{Basis, Link, Parameterisation};
use faer::{Mat, MatRef};
use rand::RngExt;

use super::*;
use crate::*;

#[derive(Clone)]
pub struct Case {
    pub name: &'static str,
    pub space: Arc<Space>,
    pub equation: Arc<Equation>,
    pub parameterisation: Parameterisation,
    pub measurements: Arc<Measurements>,
    pub truth: Vec<f64>,
}

impl Case {
    /// Exact signals for known parameters, from the forward solver, with a different sd in each row.
    /// Channels with the same count have the same points, and the channels' rows are interleaved.
    fn new(
        name: &'static str,
        space: Arc<Space>,
        mut equation: Equation,
        parameterisation: Parameterisation,
        counts: &[usize],
    ) -> Self {
        equation.find_boundary_modes(&space, 3);
        let truth: Vec<_> = (0..parameterisation.dimension() + equation.parameters())
            .map(|k| 0.4 * ((k * k + 1) as f64).sin() / (1.0 + k as f64).sqrt())
            .collect();
        let fields = |points: &[Point]| fields(&parameterisation, &truth, points);
        let known = Arc::new(filled_in(equation.clone(), &truth[parameterisation.dimension()..]));
        let (solution, mut rows) = (Forward::solve(space.clone(), known, &fields).unwrap(), Vec::new());
        for (channel, &count) in counts.iter().enumerate().filter(|(_, count)| **count > 0) {
            let points = space.mesh().random_points(count, &mut seeded(1));
            let values = solution.at(&points).split_off(channel * count);
            rows.extend((0..count).map(|at| (at, channel, points[at], values[at])));
        }
        rows.sort_by_key(|row| row.0);
        let (points, values) = rows.iter().map(|row| (row.2, row.3)).unzip();
        let sds = Some((0..rows.len()).map(|row| 0.01 + 0.002 * (row % 5) as f64).collect());
        let observations = Observations::new(points, values, sds, counts.len(), |row| rows[row].1);
        let measurements = Arc::new(Measurements::independent(Arc::new(observations)));
        Self { name, space, equation: Arc::new(equation), parameterisation, measurements, truth }
    }

    fn with_noise(self, name: &'static str, proportion: f64, correlated: Option<Correlated>) -> Self {
        let shape = NoiseShape { proportion, correlated };
        let measurements = Arc::new(self.measurements.reshaped(shape, self.values()).unwrap());
        Self { name, measurements, ..self }
    }

    /// The same with errors in the data, so that the truth leaves residuals.
    pub fn disturbed(self) -> Self {
        let (old, rng) = (&self.measurements.observations, &mut seeded(3));
        let values = old.values.iter().map(|value| value + rng.random_range(-0.01..0.01)).collect();
        let channels = old.channels();
        let observations =
            Observations::new(old.points.clone(), values, old.sds.clone(), old.rows.len(), |row| {
                channels[row]
            });
        let independent = Measurements::independent(Arc::new(observations));
        Self {
            measurements: Arc::new(independent.reshaped(self.measurements.shape, &old.values).unwrap()),
            ..self
        }
    }

    pub fn values(&self) -> &[f64] {
        &self.measurements.observations.values
    }

    /// Σ⁻¹ times each column, written out where the errors are independent.
    pub fn weighted(&self, columns: MatRef<'_, f64>) -> Mat<f64> {
        let Measurements { observations, shape, .. } = &*self.measurements;
        if shape.correlated.is_some() {
            return self.measurements.precision_times(columns);
        }
        let sds = observations.sds.as_ref().unwrap();
        Mat::from_fn(columns.nrows(), columns.ncols(), |row, j| {
            columns[(row, j)] / (sds[row].powi(2) + (shape.proportion * self.values()[row]).powi(2))
        })
    }

    pub fn model(&self, anchor: &[f64]) -> Elliptic {
        let Self { space, equation, measurements, parameterisation, .. } = self.clone();
        Elliptic::new(space, equation, measurements, parameterisation, anchor).unwrap()
    }

    pub fn solved_by(&self, solver: Solver, anchor: &[f64]) -> Elliptic {
        if solver == Solver::Direct { self.model(anchor).with_direct_solver() } else { self.model(anchor) }
    }

    pub fn zeros(&self) -> Vec<f64> {
        vec![0.0; self.truth.len()]
    }

    pub fn scaled_truth(&self, factor: f64) -> Vec<f64> {
        self.truth.iter().map(|value| factor * value).collect()
    }

    pub fn nearby(&self, distance: f64) -> Mat<f64> {
        Mat::from_fn(self.truth.len(), 1, |k, _| self.truth[k] + distance * (k as f64).cos())
    }
}

/// Each field, written out.
fn fields(parameterisation: &Parameterisation, parameters: &[f64], points: &[Point]) -> Vec<Vec<f64>> {
    let Parameterisation { basis, link, backgrounds, free_background, trends, .. } = parameterisation;
    let (matrix, modes) = (basis.sample(points).matrix(), basis.modes());
    let (levels, weights) = parameters[backgrounds.len() * modes..].split_at(if *free_background {
        backgrounds.len()
    } else {
        0
    });
    let field = |(field, background): (usize, &Function)| {
        let latent = &matrix * ColRef::from_slice(&parameters[field * modes..][..modes]);
        let factor = levels.get(field).map_or(1.0, |logarithm| logarithm.exp());
        let at = |(x, point): (&f64, &Point)| {
            let trend: f64 = trends.iter().zip(weights).map(|(trend, weight)| weight * trend(point)).sum();
            factor * background(point) * link.value(x + trend)
        };
        latent.iter().zip(points).map(at).collect()
    };
    backgrounds.iter().enumerate().map(field).collect()
}

/// The equation with its own parameters known.
fn filled_in(mut equation: Equation, own: &[f64]) -> Equation {
    let mut own = own.iter().copied();
    if let Some(signal) = &mut equation.absorbed {
        signal.gain = signal.gain.or_else(|| own.next().map(f64::exp));
        signal.offset = signal.offset.or_else(|| own.next());
    }
    for source in &mut equation.sources {
        let Some(modes) = source.modes.take() else { continue };
        let weights: Col<f64> = own.by_ref().take(modes.count()).collect();
        let sum = function(move |point| (modes.at(&[*point]) * &weights)[0]);
        equation.fixed.0.iter_mut().for_each(|part| _ = part.1.get_or_insert(sum.clone()));
        let inflow = function(move |point| sum(point).exp());
        source.inflow.0.iter_mut().for_each(|part| _ = part.1.get_or_insert(inflow.clone()));
    }
    equation
}

fn one_field(basis: Basis, link: Link, free_background: bool) -> Parameterisation {
    let backgrounds = vec![function(|point| 4.0 + point[0])];
    Parameterisation { basis, link, backgrounds, free_background, zones: None, trends: Vec::new() }
}

fn waves(dimension: usize, boundary: Boundary, modes: usize) -> Basis {
    Basis::waves(&vec![1.0; dimension], boundary, modes)
}

fn blocks(counts: &[usize]) -> Basis {
    Basis::blocks([[0.0; 3], [1.0; 3]], counts)
}

fn trends() -> Vec<Function> {
    vec![function(|point| point[0] - 0.5), function(|point| point[0] * point[1])]
}

pub fn tilted_boundary() -> Parts {
    Parts::everywhere(function(|point| 1.0 + 0.5 * point[0]))
}

fn schrodinger(name: &'static str, space: Arc<Space>, parameterisation: Parameterisation) -> Case {
    Case::new(name, space, Equation::schrodinger(tilted_boundary()), parameterisation, &[400])
}

pub fn schrodinger_square(cells: usize) -> Case {
    let parameterisation = one_field(waves(2, Boundary::Dirichlet, 8), Link::Exp, false);
    schrodinger("Schrödinger, square", space(&unit_box(2), cells, 2, false), parameterisation)
}

/// Heads on the left and the right, an inflow through the top, a source and two wells.
fn darcy(right: Option<Function>, inflow: Option<Function>) -> Equation {
    let heads = Parts(vec![(Some(0), Some(function(|point| 1.0 + 0.3 * point[1]))), (Some(1), right)]);
    let source = Source {
        inflow: Parts(vec![(Some(3), inflow)]),
        density: Some(function(|point| 6.0 * point[1] + point[0])),
        wells: vec![([0.3, 0.6, 0.0], -1.0), ([0.72, 0.21, 0.0], 0.5)],
        modes: None,
    };
    Equation::darcy(heads, source)
}

pub fn darcy_known_heads(cells: usize) -> Case {
    let equation = darcy(Some(constant(0.0)), Some(function(|point| 2.0 * point[0])));
    let parameterisation = one_field(waves(2, Boundary::Neumann, 6), Link::Exp, false);
    Case::new("Darcy, known heads", space(&unit_box(2), cells, 2, false), equation, parameterisation, &[150])
}

pub fn darcy_unknown_heads(cells: usize) -> Case {
    let smooth = one_field(waves(2, Boundary::Dirichlet, 4), Link::Softplus, true);
    let (space, equation) = (space(&unit_box(2), cells, 2, true), darcy(None, Some(constant(1.0))));
    Case::new(
        "Darcy, unknown heads",
        space,
        equation,
        Parameterisation { trends: trends(), ..smooth },
        &[150],
    )
}

pub fn darcy_correlated(cells: usize) -> Case {
    darcy_unknown_heads(cells).with_noise(
        "Darcy, correlated",
        0.02,
        Some(Correlated { length: 0.3, share: 0.6 }),
    )
}

/// Up to two wavelengths and two chromophores, with scattering and Γ that vary.
fn photoacoustic(
    [wavelengths, chromophores]: [usize; 2],
    lights: Vec<Parts>,
    out_of_plane: f64,
    [gain, offset]: [Option<f64>; 2],
) -> Equation {
    let optics = Optics {
        scattering: [function(|point| 5.0 + point[0]), function(|point| 3.0 - point[1])][..wavelengths]
            .to_vec(),
        extinction: [[0.2, 0.1], [0.05, 0.4]][..wavelengths]
            .iter()
            .map(|row| row[..chromophores].to_vec())
            .collect(),
        reflection: 2.5,
        out_of_plane,
    };
    let signal =
        Absorbed { grueneisen: function(|point| 1.0 + 0.3 * point[0] - 0.2 * point[1]), gain, offset };
    Equation::photoacoustic(optics, lights, signal)
}

fn two_fields(basis: Basis, link: Link, free_background: bool) -> Parameterisation {
    let mut parameterisation = one_field(basis, link, free_background);
    parameterisation.backgrounds.push(function(|point| 2.0 - point[1]));
    parameterisation
}

/// A known light on the left, and one that is known on the top and unknown on the right.
fn two_lights() -> Vec<Parts> {
    let known = |side| (Some(side), Some(function(|point| 3.0 + point[0] - point[1])));
    vec![Parts(vec![known(0)]), Parts(vec![known(3), (Some(1), None)])]
}

pub fn photoacoustic_plain(cells: usize) -> Case {
    let equation = photoacoustic([1, 1], vec![tilted_boundary()], 0.0, [Some(3.0), Some(0.1)]);
    let parameterisation = one_field(waves(2, Boundary::Dirichlet, 6), Link::Exp, false);
    Case::new("light, plain", space(&unit_box(2), cells, 2, false), equation, parameterisation, &[150])
}

pub fn photoacoustic_spectral(cells: usize) -> Case {
    let equation = photoacoustic([2, 2], two_lights(), 1.5, [None; 2]);
    let smooth = two_fields(waves(2, Boundary::Dirichlet, 3), Link::Softplus, true);
    let parameterisation = Parameterisation { trends: trends(), ..smooth };
    let space = space(&unit_box(2), cells, 2, true);
    Case::new("light, spectral", space, equation, parameterisation, &[60, 45, 0, 60])
}

pub fn photoacoustic_blocks(cells: usize) -> Case {
    let equation = photoacoustic([2, 2], vec![Parts(vec![(None, None)]); 2], 0.7, [Some(4.0), None]);
    let parameterisation = two_fields(blocks(&[2, 2]), Link::Exp, false);
    Case::new("light, blocks", space(&unit_box(2), cells, 2, false), equation, parameterisation, &[50; 4])
}

pub fn schrodinger_cases() -> Vec<Case> {
    let (disk, cube) = (space(&DISK, 8, 2, false), unit_box(3));
    let numerical = Basis::numerical(disk.clone(), Boundary::Dirichlet, 6).unwrap();
    let smooth = |dimension, boundary, link, free| one_field(waves(dimension, boundary, 6), link, free);
    vec![
        schrodinger(
            "interval",
            space(&unit_box(1), 20, 1, false),
            smooth(1, Boundary::Neumann, Link::Softplus, true),
        ),
        schrodinger_square(6),
        schrodinger("blocks", space(&unit_box(2), 6, 1, true), one_field(blocks(&[3, 2]), Link::Exp, true)),
        schrodinger("disk", disk, one_field(numerical, Link::Softplus, false)),
        schrodinger("tetrahedra", space(&cube, 3, 2, false), smooth(3, Boundary::Dirichlet, Link::Exp, true)),
        schrodinger("hexahedra", space(&cube, 3, 2, true), smooth(3, Boundary::Neumann, Link::Exp, false)),
    ]
}

pub fn all() -> Vec<Case> {
    let (disk, cube) = (space(&DISK, 6, 2, false), unit_box(3));
    let on_disk = one_field(Basis::numerical(disk.clone(), Boundary::Neumann, 3).unwrap(), Link::Exp, false);
    let (unknown, correlated) = (Parts(vec![(None, None)]), Some(Correlated { length: 0.4, share: 0.7 }));
    let pumped = Source { density: Some(constant(8.0)), ..Source::default() };
    let pieces = |counts: &[usize]| one_field(blocks(counts), Link::Exp, true);
    let mut cases = schrodinger_cases();
    cases.extend([
        schrodinger_square(5).with_noise("Schrödinger, correlated", 0.0, correlated),
        Case::new(
            "Schrödinger, unknown side",
            space(&unit_box(2), 6, 2, false),
            Equation::schrodinger(Parts(vec![(None, Some(constant(1.0))), (Some(2), None)])),
            pieces(&[2, 2]),
            &[100],
        ),
        darcy_known_heads(6),
        darcy_known_heads(4).with_noise("Darcy, proportional", 0.05, None),
        darcy_unknown_heads(6),
        darcy_correlated(5),
        Case::new(
            "Darcy, unknown inflow",
            space(&unit_box(2), 6, 1, true),
            darcy(Some(constant(0.5)), None),
            pieces(&[3, 2]),
            &[100],
        ),
        Case::new(
            "Darcy, cube",
            space(&cube, 2, 2, false),
            darcy(None, Some(constant(1.0))),
            pieces(&[2, 1, 2]),
            &[100],
        ),
        Case::new(
            "Darcy, disk",
            disk.clone(),
            Equation::darcy(unknown.clone(), pumped),
            on_disk.clone(),
            &[100],
        ),
        photoacoustic_plain(6),
        photoacoustic_plain(5).with_noise("light, proportional", 0.05, None),
        photoacoustic_spectral(5),
        photoacoustic_spectral(4).with_noise("light, correlated", 0.03, correlated),
        photoacoustic_blocks(4),
        Case::new(
            "light, disk",
            disk,
            photoacoustic([1, 1], vec![unknown], 1.0, [Some(5.0), Some(0.0)]),
            on_disk,
            &[100],
        ),
        Case::new(
            "light, tetrahedra",
            space(&cube, 2, 2, false),
            photoacoustic([2, 2], two_lights(), 0.0, [None, Some(0.2)]),
            two_fields(blocks(&[1, 1, 2]), Link::Exp, true),
            &[0, 40, 40, 30],
        ),
        Case::new(
            "light, hexahedra",
            space(&cube, 3, 2, true),
            photoacoustic([1, 1], two_lights(), 0.0, [None; 2]),
            one_field(waves(3, Boundary::Neumann, 4), Link::Softplus, false),
            &[50, 50],
        ),
    ]);
    cases
}

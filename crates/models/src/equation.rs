//! −∇·(κ∇u) + c u = s, with its boundary conditions and what is observed of it. It knows no mesh.

use driftwell_fem::{BoundaryRule, Point, Space};
use driftwell_param::{Function, Polynomials};

/// How κ and c follow from the unknown coefficient μ.
#[derive(Clone)]
pub enum Diffusion {
    /// κ is this number, and c = μ.
    Constant(f64),
    /// κ = μ, and c = 0.
    Coefficient,
    /// κ = 1/(3(μ + μs′)), and c = μ + κ b².
    Optical {
        /// μs′ at each wavelength.
        scattering: Vec<Function>,
        /// b².
        loss: f64,
    },
}

impl Diffusion {
    /// κ, c and their derivatives in μ, at a point and a wavelength.
    pub(crate) fn at(&self, coefficient: f64, scattering: impl FnOnce() -> f64) -> [[f64; 2]; 2] {
        match *self {
            Self::Constant(kappa) => [[kappa, coefficient], [0.0, 1.0]],
            Self::Coefficient => [[coefficient, 0.0], [1.0, 0.0]],
            Self::Optical { loss, .. } => {
                let kappa = 1.0 / (3.0 * (coefficient + scattering()));
                let slope = -3.0 * kappa * kappa;
                [[kappa, coefficient + loss * kappa], [slope, 1.0 + loss * slope]]
            }
        }
    }
}

/// Values on parts of the boundary: each with the index of the mesh's group on which it holds, or none for
/// the whole boundary, and with its function, or none if it is unknown. Where parts meet, the later holds.
#[derive(Clone, Default)]
pub struct Parts(pub Vec<(Option<usize>, Option<Function>)>);

impl Parts {
    /// One known function on the whole boundary.
    pub fn everywhere(function: Function) -> Self {
        Self(vec![(None, Some(function))])
    }

    /// Whether any part is unknown.
    pub(crate) fn has_unknown(&self) -> bool {
        self.0.iter().any(|(_, function)| function.is_none())
    }

    /// For each node, nothing if it is in no part, and else that part's function.
    pub fn at_nodes(&self, space: &Space) -> Vec<Option<Option<&Function>>> {
        let (on_boundary, mut holders) = (space.is_boundary(), vec![None; space.node_count()]);
        for (group, function) in &self.0 {
            let nodes = group
                .map_or_else(|| (0..space.node_count() as u32).collect(), |group| space.group_nodes(group));
            for node in nodes.into_iter().map(|node| node as usize).filter(|&node| on_boundary[node]) {
                holders[node] = Some(function.as_ref());
            }
        }
        holders
    }

    /// The same for each point of a rule on the boundary.
    pub fn at_points(&self, space: &Space, rule: &BoundaryRule) -> Vec<Option<Option<&Function>>> {
        let mut holders = vec![None; rule.points.len()];
        for (group, function) in &self.0 {
            let members = group.map(|group| rule.in_group(space.mesh(), group));
            for (point, holder) in holders.iter_mut().enumerate() {
                if members.as_ref().is_none_or(|members| members[point]) {
                    *holder = Some(function.as_ref());
                }
            }
        }
        holders
    }
}

/// What drives one experiment.
#[derive(Clone, Default)]
pub struct Source {
    /// q in κ ∂u/∂n + r u = r q, or with r = 0 in κ ∂u/∂n = q. Elsewhere q is zero.
    pub inflow: Parts,
    /// s.
    pub density: Option<Function>,
    /// Points at which s has a delta of this weight.
    pub wells: Vec<(Point, f64)>,
    /// The modes of what is unknown on the boundary: an unknown value of u is their sum, and an unknown
    /// inflow the exponential of their sum.
    pub modes: Option<Polynomials>,
}

/// The signal gain · Γ μ u + offset.
#[derive(Clone)]
pub struct Absorbed {
    /// Γ.
    pub grueneisen: Function,
    /// Nothing if its logarithm is a parameter.
    pub gain: Option<f64>,
    /// Nothing if it is a parameter.
    pub offset: Option<f64>,
}

/// One operator for each wavelength, each solved for every source. Such a pair is a channel, and the
/// sources run fastest.
///
/// Its own parameters follow those of the fields: ln gain, the offset, and each source's boundary modes.
#[derive(Clone)]
pub struct Equation {
    /// The operator.
    pub diffusion: Diffusion,
    /// For each operator, the share of each field in μ.
    pub shares: Vec<Vec<f64>>,
    /// r.
    pub robin: f64,
    /// Where u is given.
    pub fixed: Parts,
    /// At least one.
    pub sources: Vec<Source>,
    /// Nothing if the signal is u itself.
    pub absorbed: Option<Absorbed>,
}

impl Equation {
    /// The number of channels.
    pub fn channels(&self) -> usize {
        self.shares.len() * self.sources.len()
    }

    /// Where ln gain stands among the equation's parameters, if it is unknown.
    pub fn gain_index(&self) -> Option<usize> {
        self.absorbed.as_ref().is_some_and(|signal| signal.gain.is_none()).then_some(0)
    }

    /// Where the offset stands, if it is unknown.
    pub fn offset_index(&self) -> Option<usize> {
        let is_unknown = self.absorbed.as_ref().is_some_and(|signal| signal.offset.is_none());
        is_unknown.then(|| usize::from(self.gain_index().is_some()))
    }

    /// Where a source's boundary modes start, or for one past the last source, the number of parameters.
    pub(crate) fn first_mode(&self, source: usize) -> usize {
        let modes = self.sources[..source].iter().filter_map(|source| source.modes.as_ref());
        self.gain_index().into_iter().chain(self.offset_index()).count()
            + modes.map(Polynomials::count).sum::<usize>()
    }

    /// The number of its own parameters.
    pub fn parameters(&self) -> usize {
        self.first_mode(self.sources.len())
    }

    /// The gain and the offset at the equation's parameters.
    pub(crate) fn calibration(&self, own: &[f64]) -> [f64; 2] {
        let Some(signal) = &self.absorbed else { return [1.0, 0.0] };
        let offset = self.offset_index().map(|index| own[index]);
        [signal.gain.unwrap_or_else(|| own[0].exp()), offset.or(signal.offset).unwrap_or(0.0)]
    }

    /// Builds the modes of every unknown part of the boundary, on a space that shows its shape.
    pub fn find_boundary_modes(&mut self, space: &Space, count: usize) {
        let rule = space.boundary_rule();
        for source in &mut self.sources {
            let Some(parts) = [&self.fixed, &source.inflow].into_iter().find(|parts| parts.has_unknown())
            else {
                continue;
            };
            let (points, weights): (Vec<_>, Vec<_>) = (parts.at_points(space, &rule).iter().enumerate())
                .filter(|(_, holder)| matches!(holder, Some(None)))
                .map(|(at, _)| (rule.points[at], rule.weights[at]))
                .unzip();
            source.modes = (!points.is_empty()).then(|| Polynomials::orthogonal(&points, &weights, count));
        }
    }
}

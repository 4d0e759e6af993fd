//! The unknown fields at fixed points as functions of the parameters, with their derivatives, in lanes.

use std::sync::Arc;

use driftwell_fem::Point;
use driftwell_lanes::{Block, Linear, Matrix, Real, Width};

use crate::{Basis, Link, Sampled};

/// A function of position.
pub type Function = Arc<dyn Fn(&Point) -> f64 + Send + Sync>;

/// How parameters give fields: each is background · eᵇ · link(Σ θₖ eₖ + J), with b only if it is free, and
/// the jump J only in a zone but the first.
///
/// The parameters are θ of each field in turn, then b of each, then J of each, then the weights of the trends.
#[derive(Clone)]
pub struct Parameterisation {
    /// The eₖ.
    pub basis: Basis,
    /// The link.
    pub link: Link,
    /// The known factor of each field. There is one field, or one for each chromophore.
    pub backgrounds: Vec<Function>,
    /// Whether b is among the parameters.
    pub free_background: bool,
    /// Pieces of the domain, between which the fields jump.
    pub zones: Option<Basis>,
    /// Further functions that are added to every latent field, with which a check asks what the basis lacks.
    pub trends: Vec<Function>,
}

impl Parameterisation {
    /// The number of fields.
    pub fn fields(&self) -> usize {
        self.backgrounds.len()
    }

    /// The number of modes of all fields together.
    pub fn modes(&self) -> usize {
        self.fields() * self.basis.modes()
    }

    /// The number of parameters.
    pub fn dimension(&self) -> usize {
        self.first_jump() + self.fields() * self.jumps() + self.trends.len()
    }

    /// The number of jumps of each field.
    pub fn jumps(&self) -> usize {
        self.zones.as_ref().map_or(0, |zones| zones.modes() - 1)
    }

    /// Where the jumps begin among the parameters.
    pub fn first_jump(&self) -> usize {
        self.modes() + self.fields() * usize::from(self.free_background)
    }

    /// Whether the fields are without any jump.
    pub fn is_continuous(&self) -> bool {
        self.zones.is_none() && !self.basis.is_piecewise()
    }

    /// For each point, the zone or the basis's piece within which the fields are continuous.
    pub fn pieces(&self, points: &[Point]) -> Vec<u32> {
        self.zones.as_ref().unwrap_or(&self.basis).pieces(points)
    }

    /// The fields over their known factors at some points.
    pub fn field<T: Real>(&self, points: &[Point]) -> Field<T> {
        self.field_from(&self.basis.sample(points), None, points)
    }

    /// The same from the basis at other places, from which `interpolation` takes the latent field to the
    /// points. Interpolating before the link keeps a field positive however steep it is.
    pub fn field_from<T: Real>(
        &self,
        sampled: &Sampled,
        interpolation: Option<Linear<T>>,
        points: &[Point],
    ) -> Field<T> {
        let trend = |point: usize, k: usize| self.trends[k](&points[point]);
        let jumps = self.zones.as_ref().map(|zones| {
            let zones = zones.pieces(points);
            let ends = zones.iter().scan(0, |end, &zone| {
                *end += usize::from(zone > 0);
                Some(*end)
            });
            let columns: Vec<_> = zones.iter().filter_map(|zone| zone.checked_sub(1)).collect();
            let (starts, ones) = ([0].into_iter().chain(ends).collect(), vec![1.0; columns.len()]);
            Linear::sparse(&Matrix::new((points.len(), self.jumps()), starts, columns, ones))
        });
        Field {
            jumps,
            maps: sampled.maps().into_iter().chain(interpolation).collect(),
            trends: (!self.trends.is_empty()).then(|| Linear::dense(points.len(), self.trends.len(), trend)),
            count: self.fields(),
            link: self.link,
            free_background: self.free_background,
        }
    }
}

/// cⱼ = eᵇ link(E θⱼ + Jⱼ) at some sites.
pub struct Field<T> {
    /// E, as a product of maps, the first applied first.
    maps: Vec<Linear<T>>,
    jumps: Option<Linear<T>>,
    trends: Option<Linear<T>>,
    count: usize,
    link: Link,
    free_background: bool,
}

/// Working memory of a [`Field`], which remembers the last parameters.
pub struct FieldSpace<T> {
    /// Each cⱼ, after [`Field::expand`] and [`Field::link`].
    pub values: Vec<Block<T>>,
    slopes: Vec<Block<T>>,
    /// The input of each map.
    between: Vec<Block<T>>,
    /// The weights of the jumps or of the trends.
    weights: [Block<T>; 2],
    factors: Block<T>,
}

impl<T: Real> Field<T> {
    /// The number of sites.
    pub fn sites(&self) -> usize {
        self.maps[self.maps.len() - 1].rows()
    }

    /// The number of fields.
    pub fn count(&self) -> usize {
        self.count
    }

    fn modes(&self) -> usize {
        self.maps[0].columns()
    }

    fn background_row(&self, field: usize) -> usize {
        self.count * self.modes() + field
    }

    /// The maps of the jumps and of the trends, each with the first of its parameters for a field.
    fn additions(&self, field: usize) -> [Option<(&Linear<T>, usize)>; 2] {
        let first = self.count * (self.modes() + usize::from(self.free_background));
        let each = self.jumps.as_ref().map_or(0, Linear::columns);
        [
            self.jumps.as_ref().map(|map| (map, first + field * each)),
            self.trends.as_ref().map(|map| (map, first + self.count * each)),
        ]
    }

    /// The multiply-adds of expanding every field once.
    pub fn multiply_adds(&self) -> usize {
        self.count * self.maps.iter().map(Linear::multiply_adds).sum::<usize>()
    }

    /// One block of zeros at the sites for each field.
    pub fn blocks(&self, width: Width) -> Vec<Block<T>> {
        vec![Block::zeros(self.sites(), width); self.count]
    }

    /// Working memory.
    pub fn space(&self, width: Width) -> FieldSpace<T> {
        FieldSpace {
            values: self.blocks(width),
            slopes: self.blocks(width),
            between: self.maps.iter().map(|map| Block::zeros(map.columns(), width)).collect(),
            weights: self
                .additions(0)
                .map(|addition| Block::zeros(addition.map_or(0, |(map, _)| map.columns()), width)),
            factors: Block::zeros(1, width),
        }
    }

    /// Leaves E θ in the space's values.
    pub fn expand(&self, parameters: &Block<T>, space: &mut FieldSpace<T>) {
        self.multiply(parameters, &mut space.between, &mut space.weights, &mut space.values);
    }

    /// Turns the space's values from E θ into c.
    pub fn link(&self, parameters: &Block<T>, space: &mut FieldSpace<T>) {
        for (field, (values, slopes)) in space.values.iter_mut().zip(&mut space.slopes).enumerate() {
            self.link.apply(values, slopes);
            if self.free_background {
                space.factors.gather(parameters, self.background_row(field));
                space.factors.exp();
                values.scale_lanes(space.factors.row(0));
                slopes.scale_lanes(space.factors.row(0));
            }
        }
    }

    /// A space that holds c at the same parameters in every lane.
    pub fn at(&self, parameters: &[f64], width: Width) -> FieldSpace<T> {
        let (mut block, mut space) = (Block::zeros(parameters.len(), width), self.space(width));
        block.load(faer::ColRef::from_slice(parameters).as_mat());
        self.expand(&block, &mut space);
        self.link(&block, &mut space);
        space
    }

    /// δc for a change of the last parameters.
    pub fn push_forward(&self, changes: &Block<T>, space: &mut FieldSpace<T>, sites: &mut [Block<T>]) {
        self.multiply(changes, &mut space.between, &mut space.weights, sites);
        for (field, sites) in sites.iter_mut().enumerate() {
            sites.multiply(&space.slopes[field]);
            if self.free_background {
                sites.add_multiple(&space.values[field], changes.row(self.background_row(field)));
            }
        }
    }

    /// Adds the gradient in the parameters, given the gradient in c, which is overwritten.
    pub fn pull_back(&self, sites: &mut [Block<T>], space: &mut FieldSpace<T>, gradient: &mut Block<T>) {
        for (field, sites) in sites.iter_mut().enumerate() {
            if self.free_background {
                gradient.add_to_row(self.background_row(field), &sites.dot(&space.values[field]));
            }
            sites.multiply(&space.slopes[field]);
            for (addition, weights) in self.additions(field).into_iter().zip(&mut space.weights) {
                let Some((map, first)) = addition else { continue };
                map.apply_transposed(sites, weights);
                gradient.add_at(first, weights);
            }
            let mut from: &Block<T> = sites;
            for (map, to) in self.maps.iter().zip(&mut space.between).rev() {
                map.apply_transposed(from, to);
                from = to;
            }
            gradient.add_at(field * self.modes(), from);
        }
    }

    fn multiply(
        &self,
        parameters: &Block<T>,
        between: &mut [Block<T>],
        weights: &mut [Block<T>; 2],
        sites: &mut [Block<T>],
    ) {
        let (modes, later) = between.split_first_mut().expect("at least one map");
        for (field, sites) in sites.iter_mut().enumerate() {
            modes.gather(parameters, field * self.modes());
            let mut from: &Block<T> = modes;
            for (map, to) in self.maps.iter().zip(later.iter_mut().chain([&mut *sites])) {
                map.apply(from, to);
                from = to;
            }
            for (addition, weights) in self.additions(field).into_iter().zip(&mut *weights) {
                let Some((map, first)) = addition else { continue };
                weights.gather(parameters, first);
                map.add(weights, sites);
            }
        }
    }
}

//! The unknown fields at fixed points as functions of the parameters, with their derivatives, in lanes.

use std::sync::Arc;

use driftwell_fem::Point;
use driftwell_lanes::{Block, Linear, Real, Width};

use crate::{Basis, Link, Sampled};

/// A function of position.
pub type Function = Arc<dyn Fn(&Point) -> f64 + Send + Sync>;

/// How parameters give fields: each is background · eᵇ · link(Σ θₖ eₖ), with b only if it is free.
///
/// The parameters are θ of each field in turn, then b of each, then the weights of the trends.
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
        self.modes() + self.fields() * usize::from(self.free_background) + self.trends.len()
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
        Field {
            maps: sampled.maps().into_iter().chain(interpolation).collect(),
            trends: (!self.trends.is_empty()).then(|| Linear::dense(points.len(), self.trends.len(), trend)),
            count: self.fields(),
            link: self.link,
            free_background: self.free_background,
        }
    }
}

/// cⱼ = eᵇ link(E θⱼ) at some sites.
pub struct Field<T> {
    /// E, as a product of maps, the first applied first.
    maps: Vec<Linear<T>>,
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
    of_trends: Block<T>,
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

    fn first_trend(&self) -> usize {
        self.count * (self.modes() + usize::from(self.free_background))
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
            of_trends: Block::zeros(self.trends.as_ref().map_or(0, Linear::columns), width),
            factors: Block::zeros(1, width),
        }
    }

    /// Leaves E θ in the space's values.
    pub fn expand(&self, parameters: &Block<T>, space: &mut FieldSpace<T>) {
        self.multiply(parameters, &mut space.between, &mut space.of_trends, &mut space.values);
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
        self.multiply(changes, &mut space.between, &mut space.of_trends, sites);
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
            if let Some(trends) = &self.trends {
                trends.apply_transposed(sites, &mut space.of_trends);
                gradient.add_at(self.first_trend(), &space.of_trends);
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
        of_trends: &mut Block<T>,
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
            if let Some(trends) = &self.trends {
                of_trends.gather(parameters, self.first_trend());
                trends.add(of_trends, sites);
            }
        }
    }
}

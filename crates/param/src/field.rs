//! The coefficient at fixed points as a function of the parameters, with its derivatives, in lanes.

use std::sync::Arc;

use driftwell_fem::Point;
use driftwell_lanes::{Block, Linear, Real, Width};

use crate::{Basis, Link, Sampled};

/// How parameters give a coefficient: f = background · eᵇ · link(Σ θₖ eₖ), with b only if it is free.
#[derive(Clone)]
pub struct Parameterisation {
    /// The eₖ.
    pub basis: Basis,
    /// The link.
    pub link: Link,
    /// The known factor.
    pub background: Arc<dyn Fn(&Point) -> f64 + Send + Sync>,
    /// Whether b follows θ among the parameters.
    pub free_background: bool,
}

impl Parameterisation {
    /// The number of parameters.
    pub fn dimension(&self) -> usize {
        self.basis.modes() + usize::from(self.free_background)
    }

    /// The coefficient over its known factor, wherever the basis was sampled.
    pub fn field<T: Real>(&self, sampled: &Sampled) -> Field<T> {
        Field::new(sampled, self.link, self.free_background)
    }
}

/// c = eᵇ link(E θ) at some sites.
pub struct Field<T> {
    /// E, as a product of maps, the first applied first.
    maps: Vec<Linear<T>>,
    link: Link,
    free_background: bool,
}

/// Working memory of a [`Field`], which remembers the last parameters.
pub struct FieldSpace<T> {
    /// c, after [`Field::expand`] and [`Field::link`].
    pub values: Block<T>,
    slopes: Block<T>,
    between: Vec<Block<T>>,
    factors: Block<T>,
}

impl<T: Real> Field<T> {
    /// The field at the points of `sampled`.
    pub fn new(sampled: &Sampled, link: Link, free_background: bool) -> Self {
        Self { maps: sampled.maps(), link, free_background }
    }

    /// The field at other sites, to which `interpolation` takes the latent field. Interpolating before the
    /// link keeps the coefficient positive however steep it is.
    pub fn interpolated(mut self, interpolation: Linear<T>) -> Self {
        self.maps.push(interpolation);
        self
    }

    /// The number of sites.
    pub fn sites(&self) -> usize {
        self.maps[self.maps.len() - 1].rows()
    }

    fn modes(&self) -> usize {
        self.maps[0].columns()
    }

    /// The maps of the expansion, for counting work.
    pub fn maps(&self) -> &[Linear<T>] {
        &self.maps
    }

    /// Working memory.
    pub fn space(&self, width: Width) -> FieldSpace<T> {
        FieldSpace {
            values: Block::zeros(self.sites(), width),
            slopes: Block::zeros(self.sites(), width),
            between: self.maps[1..].iter().map(|map| Block::zeros(map.columns(), width)).collect(),
            factors: Block::zeros(1, width),
        }
    }

    /// Leaves E θ in the space's values.
    pub fn expand(&self, parameters: &Block<T>, space: &mut FieldSpace<T>) {
        self.multiply(parameters, &mut space.between, &mut space.values);
    }

    /// Turns the space's values from E θ into c.
    pub fn link(&self, parameters: &Block<T>, space: &mut FieldSpace<T>) {
        self.link.apply(&mut space.values, &mut space.slopes);
        if self.free_background {
            space.factors.row_mut(0).copy_from_slice(parameters.row(self.modes()));
            space.factors.exp();
            space.values.scale_lanes(space.factors.row(0));
            space.slopes.scale_lanes(space.factors.row(0));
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
    pub fn push_forward(&self, changes: &Block<T>, space: &mut FieldSpace<T>, sites: &mut Block<T>) {
        self.multiply(changes, &mut space.between, sites);
        sites.multiply(&space.slopes);
        if self.free_background {
            sites.add_multiple(&space.values, changes.row(self.modes()));
        }
    }

    /// The gradient in the parameters from the gradient in c, which is overwritten.
    pub fn pull_back(&self, sites: &mut Block<T>, space: &mut FieldSpace<T>, gradient: &mut Block<T>) {
        let of_background = self.free_background.then(|| sites.dot(&space.values));
        sites.multiply(&space.slopes);
        let mut from: &Block<T> = sites;
        for (map, to) in self.maps.iter().rev().zip(space.between.iter_mut().rev().chain([&mut *gradient])) {
            map.apply_transposed(from, to);
            from = to;
        }
        if let Some(sums) = of_background {
            gradient.row_mut(self.modes()).iter_mut().zip(sums).for_each(|(to, sum)| *to = T::from_f64(sum));
        }
    }

    fn multiply(&self, parameters: &Block<T>, between: &mut [Block<T>], sites: &mut Block<T>) {
        let mut from = parameters;
        for (map, to) in self.maps.iter().zip(between.iter_mut().chain([sites])) {
            map.apply(from, to);
            from = to;
        }
    }
}

//! Weighted sums of the fields, such as the absorption at each wavelength from the concentrations.

use driftwell_fem::Point;
use driftwell_lanes::{Block, Real, Width};

use crate::{Field, FieldSpace, Parameterisation};

/// μᵢ = Σⱼ shareᵢⱼ · factor · backgroundⱼ · cⱼ at some sites.
pub struct Mixture<T> {
    /// The cⱼ.
    pub field: Field<T>,
    /// By sum, field and site.
    weights: Vec<Vec<Vec<T>>>,
}

/// Working memory of a [`Mixture`].
pub struct MixtureSpace<T> {
    /// That of its fields.
    pub field: FieldSpace<T>,
    /// δc, if the space is linearised.
    changes: Option<Vec<Block<T>>>,
    slopes: Vec<Block<T>>,
}

impl<T: Real> Mixture<T> {
    /// From the fields at `points`, with a row of `shares` for each sum.
    pub fn new(
        parameterisation: &Parameterisation,
        field: Field<T>,
        points: &[Point],
        shares: &[Vec<f64>],
        factor: &dyn Fn(&Point) -> f64,
    ) -> Self {
        let known: Vec<Vec<f64>> = (parameterisation.backgrounds.iter())
            .map(|background| points.iter().map(|point| factor(point) * background(point)).collect())
            .collect();
        let scaled =
            |(share, known): (&f64, &Vec<f64>)| known.iter().map(|x| T::from_f64(share * x)).collect();
        Self {
            field,
            weights: shares.iter().map(|row| row.iter().zip(&known).map(scaled).collect()).collect(),
        }
    }

    /// Working memory. One that is linearised at some parameters gives the sums' changes to first order.
    pub fn space(&self, width: Width, linearised_at: Option<&[f64]>) -> MixtureSpace<T> {
        MixtureSpace {
            field: linearised_at.map_or_else(|| self.field.space(width), |at| self.field.at(at, width)),
            changes: linearised_at.map(|_| self.field.blocks(width)),
            slopes: self.field.blocks(width),
        }
    }

    /// Each sum at these parameters.
    pub fn at(&self, parameters: &[f64]) -> Vec<Vec<f64>> {
        let values = self.field.at(parameters, Width::Narrow).values;
        let sum = |weights: &Vec<Vec<T>>| {
            let mut sum = Block::zeros(self.field.sites(), Width::Narrow);
            values.iter().zip(weights).for_each(|(values, weights)| sum.add_scaled(values, weights));
            sum.column(0).collect()
        };
        self.weights.iter().map(sum).collect()
    }

    /// The first half of moving to new parameters, or in a linearised space to new changes of them.
    pub fn expand(&self, parameters: &Block<T>, space: &mut MixtureSpace<T>) {
        match &mut space.changes {
            Some(changes) => self.field.push_forward(parameters, &mut space.field, changes),
            None => self.field.expand(parameters, &mut space.field),
        }
    }

    /// The second half.
    pub fn link(&self, parameters: &Block<T>, space: &mut MixtureSpace<T>) {
        if space.changes.is_none() {
            self.field.link(parameters, &mut space.field);
        }
        space.slopes.iter_mut().for_each(Block::clear);
    }

    /// Gives one sum, or in a linearised space its change.
    pub fn sum(&self, index: usize, space: &MixtureSpace<T>, sum: &mut Block<T>) {
        let (terms, weights) = (space.changes.as_ref().unwrap_or(&space.field.values), &self.weights[index]);
        sum.assign_scaled(&terms[0], &weights[0]);
        terms.iter().zip(weights).skip(1).for_each(|(term, weights)| sum.add_scaled(term, weights));
    }

    /// Notes a gradient in one sum.
    pub fn add_slopes(&self, index: usize, slopes: &Block<T>, space: &mut MixtureSpace<T>) {
        space
            .slopes
            .iter_mut()
            .zip(&self.weights[index])
            .for_each(|(to, weights)| to.add_scaled(slopes, weights));
    }

    /// Adds the gradient in the parameters of all that was noted.
    pub fn pull_back(&self, space: &mut MixtureSpace<T>, gradient: &mut Block<T>) {
        self.field.pull_back(&mut space.slopes, &mut space.field, gradient);
    }
}

//! One operator in lanes: its change from the anchor, its solves, and its derivative in the coefficient.

use driftwell_lanes::{Block, LaneFactor, Real, Width};
use driftwell_param::MixtureSpace;

use super::{Increment, each_lane};
use crate::stopwatch::Stopwatch;
use crate::{Diffusion, Phase};

/// Conjugate gradients that need more have met a coefficient far from any that the data allow.
const MOST_ITERATIONS: usize = 200;

pub(super) struct OperatorSpace<'a, T> {
    model: &'a Increment<T>,
    index: usize,
    pub coefficient: MixtureSpace<T>,
    /// ΔA, and the gradient in it.
    pub entries: Block<T>,
    pub entry_slopes: Block<T>,
    /// Values at the points: of the reaction, of the diffusion, and 3κ.
    at_points: [Block<T>; 3],
    means: Means<T>,
    pub iterations: usize,
}

enum Means<T> {
    /// Only products at the anchor are wanted.
    Linearised,
    Direct(LaneFactor<T>),
    /// The residual, the search direction, its images under A* and A, and the preconditioned residual.
    Frozen(Box<[Block<T>; 5]>),
}

impl<'a, T: Real> OperatorSpace<'a, T> {
    pub fn new(model: &'a Increment<T>, width: Width, linearised: bool) -> Self {
        let (kernels, block) = (&model.kernels, |rows| Block::zeros(rows, width));
        let points = kernels.weights.len();
        let optical =
            if matches!(kernels.equation.diffusion, Diffusion::Optical { .. }) { points } else { 0 };
        Self {
            model,
            index: 0,
            coefficient: kernels.coefficient.space(width, linearised.then_some(&model.anchor.parameters)),
            entries: block(kernels.pattern.entries()),
            entry_slopes: block(kernels.pattern.entries()),
            at_points: [points, optical, optical].map(block),
            means: match &model.direct {
                _ if linearised => Means::Linearised,
                Some(_) => Means::Direct(LaneFactor::new(kernels.symbolic.clone(), width)),
                None => Means::Frozen(Box::new([kernels.pattern.size(); 5].map(block))),
            },
            iterations: 0,
        }
    }

    pub fn is_linearised(&self) -> bool {
        matches!(self.means, Means::Linearised)
    }

    /// Becomes this operator, at the fields' last parameters.
    pub fn assemble(&mut self, index: usize, stopwatch: &mut Stopwatch) {
        let (kernels, anchor, linearised) =
            (&self.model.kernels, &self.model.anchor.operators[index], self.is_linearised());
        let [change, of_kappa, kappa] = &mut self.at_points;
        self.index = index;
        kernels.coefficient.sum(index, &self.coefficient, change);
        if !linearised {
            change.shift_rows(&anchor.negated_coefficient);
        }
        self.entries.clear();
        if let Diffusion::Optical { loss, .. } = kernels.equation.diffusion {
            // Δκ = −3 κ κ* Δμ, in which nothing cancels.
            let [transport, negated_kappa] = &anchor.transport;
            if linearised {
                of_kappa.clear();
            }
            kappa.assign_reciprocal(if linearised { of_kappa } else { change }, transport);
            of_kappa.assign_scaled(change, negated_kappa);
            of_kappa.multiply(kappa);
            change.add_multiple(of_kappa, &each_lane(loss));
        }
        if let Some(stiffness) = &kernels.stiffness {
            stiffness
                .add_transposed(if kernels.mass.is_some() { of_kappa } else { change }, &mut self.entries);
        }
        if let Some(mass) = &kernels.mass {
            change.scale_rows(&kernels.weights);
            mass.add_transposed(change, &mut self.entries);
        }
        if let (Means::Direct(factor), Some(direct)) = (&mut self.means, &self.model.direct) {
            factor.entries_mut().assign_rows(&direct.bases[index]);
            direct.placement.add_transposed(&self.entries, factor.entries_mut());
            stopwatch.lap(Phase::Assembly);
            factor.factorise();
            stopwatch.lap(Phase::Factorisation);
        }
    }

    /// Passes the gradient in the entries on to the coefficient.
    pub fn pull_back(&mut self) {
        let (kernels, [slopes, of_kappa, kappa]) = (&self.model.kernels, &mut self.at_points);
        if let Some(mass) = &kernels.mass {
            mass.apply(&self.entry_slopes, slopes);
            slopes.scale_rows(&kernels.weights);
        }
        if let Some(stiffness) = &kernels.stiffness {
            stiffness.apply(&self.entry_slopes, if kernels.mass.is_some() { of_kappa } else { slopes });
        }
        if let Diffusion::Optical { loss, .. } = kernels.equation.diffusion {
            // dκ/dμ = −3κ²
            of_kappa.add_multiple(slopes, &each_lane(loss));
            of_kappa.multiply(kappa);
            of_kappa.multiply(kappa);
            slopes.add_multiple(of_kappa, &each_lane(-1.0 / 3.0));
        }
        kernels.coefficient.add_slopes(self.index, slopes, &mut self.coefficient);
    }

    /// x ← A⁻¹ x at the free nodes, and 0 at the fixed ones.
    pub fn solve(&mut self, x: &mut Block<T>) {
        x.clear_from(self.model.kernels.symbolic.size());
        match &mut self.means {
            Means::Linearised => self.model.anchor.operators[self.index].factor.solve(x),
            Means::Direct(factor) => factor.solve(x),
            Means::Frozen(blocks) => {
                self.iterations += conjugate_gradients(self.model, self.index, &self.entries, blocks, x)
            }
        }
    }
}

/// Preconditioned by A*, whose product with the search direction follows from A* z = r and needs no
/// matrix. Each lane stops by itself, so its result does not depend on the others.
fn conjugate_gradients<T: Real>(
    model: &Increment<T>,
    operator: usize,
    entries: &Block<T>,
    [residual, direction, anchor_image, image, preconditioned]: &mut [Block<T>; 5],
    x: &mut Block<T>,
) -> usize {
    // The square of the relative error in energy at which a lane stops.
    let tolerance = if size_of::<T>() == 8 { 1e-13 } else { 1e-5 };
    let (lanes, kernels) = (x.columns(), &model.kernels);
    residual.assign(x);
    [&mut *x, direction, anchor_image].into_iter().for_each(Block::clear);
    let (mut first, mut last, mut active) = ([0.0; 16], [f64::INFINITY; 16], [true; 16]);
    let (mut steps, mut iteration) = ([T::from_f64(0.0); 16], 0);
    while iteration < MOST_ITERATIONS {
        preconditioned.assign(residual);
        model.anchor.operators[operator].factor.solve(preconditioned);
        let size = residual.dot(preconditioned);
        if iteration == 0 {
            first = size;
        }
        iteration += 1;
        // A lane whose error is nearly small enough ends with the correction already at hand, which
        // shrinks it once more by the rate seen so far, and saves a solve.
        let ends: [bool; 16] = std::array::from_fn(|lane| {
            let rate = if iteration == 1 { 1.0 } else { (4.0 * size[lane] / last[lane]).min(1.0) };
            active[lane] && (size[lane] * rate <= tolerance * first[lane] || !size[lane].is_finite())
        });
        x.add_multiple(preconditioned, &ends.map(|ends| T::from_f64(ends.into())));
        (0..lanes).for_each(|lane| active[lane] &= !ends[lane]);
        if !active[..lanes].contains(&true) {
            return iteration;
        }
        let of_active = |value: &dyn Fn(usize) -> f64| -> [T; 16] {
            std::array::from_fn(|lane| T::from_f64(if active[lane] { value(lane) } else { 0.0 }))
        };
        let memory = of_active(&|lane| size[lane] / last[lane]);
        direction.scale_and_add(preconditioned, &memory);
        anchor_image.scale_and_add(residual, &memory);
        image.assign(anchor_image);
        kernels.pattern.add_product(entries, direction, image);
        image.clear_from(kernels.symbolic.size());
        let bend = direction.dot(image);
        steps = of_active(&|lane| if bend[lane] > 0.0 { size[lane] / bend[lane] } else { f64::NAN });
        x.add_multiple(direction, &steps);
        residual.add_multiple(image, &steps.map(|step| -step));
        last = size;
    }
    steps
        .iter_mut()
        .zip(active)
        .for_each(|(step, failed)| *step = T::from_f64(if failed { f64::NAN } else { 1.0 }));
    x.scale_lanes(&steps);
    iteration
}

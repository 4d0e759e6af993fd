//! A target as kernels see it: in the coordinates z of θ = mean + W R z, and perhaps behind its proxy.

use std::sync::Arc;

use faer::{Mat, MatMut, MatRef};

use crate::gaussian::{Root, RootSpace};
use crate::{Evaluator, Gaussian, Proxy, Target};

/// A reference Gaussian, ready to apply.
pub(crate) struct Frame {
    pub reference: Gaussian,
    root: Root,
}

impl Frame {
    pub fn new(reference: &Gaussian) -> Arc<Self> {
        Arc::new(Self { root: Root::new(reference), reference: reference.clone() })
    }
}

pub(crate) struct Whitened<'a> {
    evaluator: Box<dyn Evaluator + 'a>,
    prior: &'a Gaussian,
    frame: Arc<Frame>,
    space: RootSpace,
    positions: Mat<f64>,
    /// For each chain, the slope along its ray that the proxy's cut-off adds.
    radial_slopes: Vec<f64>,
}

impl<'a> Whitened<'a> {
    pub fn new(target: &'a dyn Target, frame: Arc<Frame>, chains: usize) -> Self {
        Self {
            evaluator: target.evaluator(chains),
            prior: target.prior(),
            space: frame.root.space(chains),
            positions: Mat::zeros(frame.reference.dimension(), chains),
            radial_slopes: vec![0.0; chains],
            frame,
        }
    }

    /// Z ← mean + W R Z
    pub fn colour(&mut self, mut columns: MatMut<'_, f64>) {
        self.frame.root.apply(&mut self.space, columns.as_mut());
        self.frame.reference.place(columns);
    }

    /// The log density and its gradient in z, with −∞ for any failure. Behind a proxy they hold its
    /// cut-off, and not its penalty, which kernels take implicitly.
    pub fn evaluate(
        &mut self,
        points: MatRef<'_, f64>,
        proxy: Option<&Proxy>,
        densities: &mut [f64],
        mut gradients: Option<MatMut<'_, f64>>,
    ) {
        driftwell_lanes::Interrupt::check();
        let mut positions = self.positions.subcols_mut(0, points.ncols());
        positions.copy_from(points);
        self.frame.root.apply(&mut self.space, positions.as_mut());
        self.frame.reference.place(positions.as_mut());
        if proxy.is_none_or(|proxy| points.col_iter().any(|point| proxy.needs_likelihood(point.norm_l2()))) {
            self.evaluator.evaluate(
                positions.as_ref(),
                densities,
                gradients.as_mut().map(|matrix| matrix.as_mut()),
            );
        }
        if let Some(proxy) = proxy {
            for (chain, point) in points.col_iter().enumerate() {
                let gradient = gradients.as_mut().map(|matrix| matrix.as_mut().col_mut(chain));
                let position = positions.as_ref().col(chain);
                self.radial_slopes[chain] =
                    proxy.cut_off(point.norm_l2(), position, self.prior, &mut densities[chain], gradient);
            }
        }
        if let Some(gradients) = &mut gradients {
            self.frame.reference.pull_back(gradients.as_mut());
            self.frame.root.apply(&mut self.space, gradients.as_mut());
            for (chain, (mut column, point)) in
                gradients.as_mut().col_iter_mut().zip(points.col_iter()).enumerate()
            {
                if proxy.is_some() && self.radial_slopes[chain] != 0.0 {
                    column += faer::Scale(self.radial_slopes[chain] / point.norm_l2()) * point;
                }
                if !column.as_ref().sum().is_finite() {
                    densities[chain] = f64::NEG_INFINITY;
                }
            }
        }
        densities
            .iter_mut()
            .filter(|density| !density.is_finite())
            .for_each(|density| *density = f64::NEG_INFINITY);
    }
}

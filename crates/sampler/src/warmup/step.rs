//! Adapts a step to a rate of acceptance.

use crate::Report;

/// The mean acceptance, with a divergence counted as several rejections: a few chains that cannot move
/// matter more than a little lost speed in the others.
pub(super) fn cautious_acceptance(reports: &[Report]) -> f64 {
    let total: f64 =
        reports.iter().map(|report| if report.diverged { -3.0 } else { report.acceptance }).sum();
    (total / reports.len() as f64).max(0.0)
}

/// Robbins–Monro on the logarithm of a step, towards a rate of acceptance.
pub(super) struct StepAdapter {
    wanted: f64,
    longest: f64,
    log_steps: Vec<f64>,
}

impl StepAdapter {
    pub fn new(step: f64, wanted: f64, longest: f64) -> Self {
        Self { wanted, longest, log_steps: vec![step.ln()] }
    }

    pub fn update(&mut self, acceptance: f64) -> f64 {
        let gain = 0.5 / (self.log_steps.len() as f64).sqrt();
        let change = (gain * (acceptance - self.wanted) / (1.0 - self.wanted)).max(-0.7);
        let log_step = (self.log_steps[self.log_steps.len() - 1] + change).min(self.longest.ln());
        self.log_steps.push(log_step);
        log_step.exp()
    }

    pub fn settled(&self) -> f64 {
        let later = &self.log_steps[self.log_steps.len() / 2..];
        (later.iter().sum::<f64>() / later.len() as f64).exp()
    }
}

//! The wells of a drift, and whether chains move between paths that cross between them more and less often.

use std::collections::BTreeMap;
use std::f64::consts::TAU;

use driftwell_diagnostics::Check;
use driftwell_report::{Axis, Ink, Mark, Panel};
use faer::{Col, ColRef, MatRef, RowRef, Scale};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::formula::Program;

const STARTS: usize = 48;
const SLIDING_STEPS: usize = 400;
/// A path is in a well within this share of the way to the nearest other.
const CORE: f64 = 0.25;
/// Changes of the count over all chains, from which its shares are known to about a tenth.
const ENOUGH_CHANGES: usize = 50;
/// The weight of two more crossings below which they do not matter.
const NEGLIGIBLE: f64 = 5e-3;

#[derive(Default)]
pub(super) struct Wells {
    /// Each centre, and the radius of its core.
    cores: Vec<(Col<f64>, f64)>,
    /// If the drift has a potential, an estimate of the weight of paths with two crossings more than they need.
    rarity: Option<f64>,
}

/// Follows dx/dt = F to a point of rest, with steps that grow while the drift keeps its direction.
fn slide(drift: &mut impl FnMut(&Col<f64>) -> Col<f64>, mut point: Col<f64>, reach: f64) -> Option<Col<f64>> {
    let (mut force, mut length) = (drift(&point), reach / 200.0);
    for _ in 0..SLIDING_STEPS {
        if length < 1e-5 * reach {
            return Some(point);
        }
        // Beside a point where the drift vanishes, so that a summit does not count as a well.
        let direction = if force.norm_l2() > 0.0 {
            Scale(force.norm_l2().recip()) * &force
        } else {
            Col::ones(point.nrows())
        };
        point += Scale(length) * &direction;
        force = drift(&point);
        length = if force.transpose() * direction >= 0.0 {
            (1.2 * length).min(reach / 50.0)
        } else {
            length / 2.0
        };
    }
    None
}

impl Wells {
    /// Slides down from the ends and from points within a path's reach. The `program` takes a point first.
    pub fn find(
        program: &Program,
        ends: [&[f64]; 2],
        gamma: f64,
        duration: f64,
        [is_steady, is_gradient]: [bool; 2],
    ) -> Self {
        let ([start, end], mut evaluate) = (ends.map(ColRef::from_slice), program.pointwise());
        let mut drift =
            |point: &Col<f64>| Col::from_iter(evaluate(&point.iter().copied().collect::<Vec<_>>()));
        let (reach, mut rng) =
            ((end - start).norm_l2() + 2.0 * gamma * duration.sqrt(), ChaCha8Rng::seed_from_u64(0));
        let mut centres: Vec<Col<f64>> = Vec::new();
        for index in (0..STARTS).filter(|_| is_steady) {
            let spread = reach * (index / 2 + 1) as f64 / (STARTS / 2) as f64;
            let from = [start, end][index % 2]
                + Col::from_fn(start.nrows(), |_| spread * rng.random_range(-1.0..1.0));
            let rest = slide(&mut drift, from, reach).filter(|rest| rest.is_all_finite());
            centres.extend(
                rest.filter(|rest| centres.iter().all(|known| (known - rest).norm_l2() > 1e-2 * reach)),
            );
        }
        if centres.len() < 2 {
            return Self::default();
        }
        let radius = |centre: &Col<f64>| {
            CORE * centres
                .iter()
                .map(|other| (other - centre).norm_l2())
                .filter(|&gap| gap > 0.0)
                .fold(f64::MAX, f64::min)
        };
        let cores = centres.iter().map(|centre| (centre.clone(), radius(centre))).collect();
        let mut there_and_back = |index: usize| {
            let (centre, mut others) = (&centres[index], centres.clone());
            others.sort_by(|a, b| (a - centre).norm_l2().total_cmp(&(b - centre).norm_l2()));
            let rates = others[1..]
                .iter()
                .take(2 * start.nrows())
                .map(|other| kramers(&mut drift, [centre, other], gamma));
            rates.map(|[there, back]| there * back).sum::<f64>() * duration * duration / 2.0
        };
        let rarity = is_gradient.then(|| (0..centres.len()).map(&mut there_and_back).fold(0.0, f64::max));
        Self { cores, rarity }
    }

    /// How often a path enters the core of another well than the last.
    fn crossings(&self, path: RowRef<'_, f64>) -> usize {
        let count = self.cores[0].0.nrows();
        let well = |first: usize| {
            self.cores.iter().position(|(centre, radius)| {
                (0..count).map(|k| (path[first + k] - centre[k]).powi(2)).sum::<f64>() < radius * radius
            })
        };
        let mut visited: Vec<_> = (0..path.ncols()).step_by(count).filter_map(well).collect();
        visited.dedup();
        visited.len().saturating_sub(1)
    }

    /// Each draw's crossings, and the share of the draws with each number. Nothing unless there are several wells.
    fn census(&self, draws: MatRef<'_, f64>) -> Option<(Vec<usize>, BTreeMap<usize, f64>)> {
        self.cores.first()?;
        let (counts, mut shares): (Vec<_>, _) =
            (draws.row_iter().map(|path| self.crossings(path)).collect(), BTreeMap::new());
        counts.iter().for_each(|&count| *shares.entry(count).or_default() += 1.0 / counts.len() as f64);
        Some((counts, shares))
    }

    pub fn check(&self, draws: MatRef<'_, f64>, chains: usize) -> Option<Check> {
        let (counts, shares) = self.census(draws)?;
        let changes = counts
            .chunks((counts.len() / chains).max(1))
            .flat_map(<[_]>::array_windows)
            .filter(|[a, b]| a != b)
            .count();
        let listed: Vec<_> =
            shares.iter().take(8).map(|(count, share)| format!("{count} in {:.1}%", 100.0 * share)).collect();
        let moves = match changes {
            0 => "no chain visited paths with different numbers".into(),
            _ => format!("chains changed that number {changes} times"),
        };
        let finding = format!(
            "the crossings between the drift's {} wells number {} of the paths; {moves}",
            self.cores.len(),
            listed.join(", ")
        );
        let is_unanimous = shares.values().any(|&share| share > 1.0 - 2.0 * NEGLIGIBLE);
        let check = |advice: String| {
            Check::new("crossings", changes >= ENOUGH_CHANGES, changes as f64, finding, advice)
        };
        Some(match self.rarity {
            Some(rarity) if rarity < NEGLIGIBLE && is_unanimous => check(format!(
                "By Kramers' rate, paths with more crossings have a weight of only about {rarity:.0e}."
            ))
            .advisory(),
            _ => check(format!(
                "Paths with other numbers of crossings may be missing or have the wrong weight; {ENOUGH_CHANGES} changes are needed. \
                 Raise sampler.ess and go on with --resume, or shorten model.duration."
            )),
        })
    }

    pub fn panel(&self, draws: MatRef<'_, f64>) -> Option<Panel> {
        let shares = self.census(draws)?.1;
        let bars = shares.iter().map(|(&count, &share)| {
            (Mark::Band([-0.4, 0.4].map(|side| [count as f64 + side, 0.0, share]).into(), Ink::Series(0)), "")
        });
        Some(Panel::plot(
            "Crossings between wells",
            [Axis::new("crossings").counting(), Axis::new("share of paths")],
            bars,
        ))
    }
}

/// The rates of escape from each of two wells to the other, along the valley between them. The steepest slope of
/// the drift stands for the curvatures, which overstates them.
fn kramers(
    drift: &mut impl FnMut(&Col<f64>) -> Col<f64>,
    [from, to]: [&Col<f64>; 2],
    gamma: f64,
) -> [f64; 2] {
    let (way, reach) = (to - from, (to - from).norm_l2());
    let mut across = |point: &Col<f64>| {
        let force = drift(point);
        &force - Scale(force.transpose() * &way / (reach * reach)) * &way
    };
    let mut floor = |index: u32| {
        let straight = from + Scale(f64::from(index) / 64.0) * &way;
        let is_inclined = across(&straight).norm_l2() > 0.0 && way.nrows() > 1;
        is_inclined.then(|| slide(&mut across, straight.clone(), reach)).flatten().unwrap_or(straight)
    };
    let valley: Vec<_> = (0..=64).map(&mut floor).collect();
    let rises: Vec<_> = valley
        .array_windows()
        .map(|[a, b]| -(drift(&(Scale(0.5) * (a + b))).transpose() * (b - a)))
        .collect();
    let (end, summit) = rises
        .iter()
        .fold((0.0, 0.0), |(height, summit): (f64, f64), rise| (height + rise, summit.max(height + rise)));
    let steepest =
        rises.array_windows().map(|[a, b]| (b - a).abs()).fold(0.0, f64::max) * (64.0 / reach).powi(2);
    [summit, summit - end].map(|barrier| steepest / TAU * (-2.0 * barrier / (gamma * gamma)).exp())
}

//! A field with correlation exp(−r/length) at scattered points, each given its nearest predecessors in an
//! order that runs from coarse to fine (Vecchia's approximation).

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::{Arc, OnceLock};

use driftwell_fem::{Matrix, Point, bounds, distance};
use driftwell_lanes::Symbolic;
use faer::linalg::solvers::Solve;
use faer::{Col, Mat, Side};
use rand::{Rng, RngExt};
use rand_distr::StandardNormal;
use rayon::prelude::*;
use rstar::RTree;
use rstar::primitives::GeomWithData;

use super::Correlated;
use crate::sparse::{from_rows, row};

/// Predecessors of each point: in a likelihood, and in a simulation or a forecast, which need no factor.
const NEIGHBOURS: [usize; 2] = [12, 30];
/// So few points all carry the field.
const FEWEST_CARRIERS: usize = 2048;
/// The most carriers whose factor stays affordable, by the dimension that the points span.
const MOST_CARRIERS: [usize; 4] = [1, 200_000, 70_000, 8_000];
/// Carriers to a correlation length that are enough.
const PER_LENGTH: f64 = 6.0;
/// Halvings of the points' extent below which two points are one.
const FINEST_LEVEL: i32 = 24;

/// The order of the points, and the predecessors of each among the first few, which carry the field.
pub(super) struct Neighbourhoods {
    /// In that order.
    points: Vec<Point>,
    /// Each given point's place in it.
    pub ranks: Vec<u32>,
    /// The side of each level's cells, and the number of points up to that level.
    levels: Vec<(f64, usize)>,
    pub carriers: usize,
    neighbours: Vec<Vec<u32>>,
    pub symbolic: OnceLock<Arc<Symbolic>>,
}

/// For each point in order, its regression on its neighbours and the variance left.
pub(super) struct Kriging {
    pub weights: Matrix,
    pub variances: Vec<f64>,
}

impl Neighbourhoods {
    /// With carriers that resolve this length, reusing ones of the same points if they are the same.
    pub fn for_length(points: &[Point], length: f64, known: Option<&Arc<Self>>) -> Arc<Self> {
        let [low, high] = bounds(points.iter().copied());
        let dimension = (0..3).filter(|&axis| high[axis] > low[axis]).count();
        // In a volume, carriers with the fewer predecessors overstate the information on a smooth signal by 15%.
        let (most, counts) =
            (MOST_CARRIERS[dimension], [NEIGHBOURS[usize::from(dimension == 3)], NEIGHBOURS[0]]);
        let carriers = |levels: &[(f64, usize)]| {
            let enough =
                levels.iter().find(|&&(side, count)| side * PER_LENGTH <= length && count >= FEWEST_CARRIERS);
            enough.or(levels.last()).map_or(0, |level| level.1).min(most)
        };
        match known.filter(|known| carriers(&known.levels) == known.carriers) {
            Some(known) => known.clone(),
            None => Arc::new(Self::new(points, counts, carriers)),
        }
    }

    /// `counts` are the predecessors of a carrier, and of any other point.
    fn new(given: &[Point], counts: [usize; 2], carriers: impl Fn(&[(f64, usize)]) -> usize) -> Self {
        let (order, levels) = coarse_to_fine(given);
        let (carriers, mut ranks) = (carriers(&levels), vec![0; given.len()]);
        order.iter().enumerate().for_each(|(rank, &point)| ranks[point] = rank as u32);
        let points: Vec<_> = order.iter().map(|&point| given[point]).collect();
        let mut neighbours = Vec::with_capacity(points.len());
        // A tree of the first 2ᵏ carriers serves the later half of them, and the last tree all other points.
        while neighbours.len() < points.len() {
            let held = (2 * neighbours.len()).max(counts[0]).min(carriers);
            let end = if held == carriers { points.len() } else { held };
            let tree = tree_of(&points[..held]);
            let nearest = |rank: usize| -> Vec<u32> {
                by_distance(&tree, &points[rank])
                    .filter(|&other| (other as usize) < rank)
                    .take(counts[usize::from(rank >= carriers)])
                    .collect()
            };
            neighbours.par_extend((neighbours.len()..end).into_par_iter().map(nearest));
        }
        Self { points, ranks, levels, carriers, neighbours, symbolic: OnceLock::new() }
    }

    pub fn kriging(&self, length: f64) -> Kriging {
        self.regressions(&self.points, &self.neighbours, length)
    }

    /// The same for further points, each on its nearest carriers.
    pub fn kriging_at(&self, points: &[Point], length: f64) -> Kriging {
        let tree = tree_of(&self.points[..self.carriers]);
        let nearest = |point: &Point| by_distance(&tree, point).take(NEIGHBOURS[1]).collect();
        self.regressions(points, &points.par_iter().map(nearest).collect::<Vec<_>>(), length)
    }

    fn regressions(&self, points: &[Point], neighbours: &[Vec<u32>], length: f64) -> Kriging {
        let correlation =
            |point: &Point, other: u32| (-distance(point, &self.points[other as usize]) / length).exp();
        let regress = |(point, others): (&Point, &Vec<u32>)| {
            let among = Mat::from_fn(others.len(), others.len(), |i, j| {
                if j <= i { correlation(&self.points[others[i] as usize], others[j]) } else { 0.0 }
            });
            let with = Col::from_fn(others.len(), |i| correlation(point, others[i]));
            let weights = among
                .llt(Side::Lower)
                .map_or_else(|_| Col::zeros(others.len()), |factor| factor.solve(&with));
            let variance = (1.0 - with.transpose() * &weights).max(1e-12);
            (others.iter().copied().zip(weights.iter().copied()).collect::<Vec<_>>(), variance)
        };
        let (rows, variances): (Vec<_>, _) = points.par_iter().zip(neighbours).map(regress).unzip();
        Kriging { weights: from_rows(rows.into_iter(), self.carriers), variances }
    }
}

type Tree = RTree<GeomWithData<Point, u32>>;

fn tree_of(points: &[Point]) -> Tree {
    RTree::bulk_load(
        points.iter().zip(0..).map(|(point, rank)| GeomWithData::new(turned(point), rank)).collect(),
    )
}

fn by_distance<'a>(tree: &'a Tree, point: &Point) -> impl Iterator<Item = u32> + use<'a> {
    tree.nearest_neighbor_iter(turned(point)).map(|entry| entry.data)
}

/// The point in axes none of which is parallel to a plane or a line of data, which a tree would split in vain.
fn turned(&[x, y, z]: &Point) -> Point {
    [2.0 * x - y + 2.0 * z, 2.0 * x + 2.0 * y - z, 2.0 * y + 2.0 * z - x]
}

/// Grids of ever smaller cells, of which each that holds no point yet takes the one nearest to its centre.
/// Repeated points come after the last level.
fn coarse_to_fine(points: &[Point]) -> (Vec<usize>, Vec<(f64, usize)>) {
    let [low, high] = bounds(points.iter().copied());
    let extent = (0..3).map(|axis| high[axis] - low[axis]).fold(f64::MIN_POSITIVE, f64::max) * (1.0 + 1e-9);
    let (mut order, mut levels, mut rest) = (Vec::new(), Vec::new(), (0..points.len()).collect::<Vec<_>>());
    for side in (0..=FINEST_LEVEL).map(|level| extent * 0.5f64.powi(level)) {
        let scaled =
            |point: usize| -> Point { std::array::from_fn(|axis| (points[point][axis] - low[axis]) / side) };
        let cell = |point: usize| scaled(point).map(|x| x as u32);
        let (taken, mut best): (HashSet<_>, _) =
            (order.iter().map(|&point| cell(point)).collect(), BTreeMap::new());
        for &point in rest.iter().filter(|&&point| !taken.contains(&cell(point))) {
            let offset = distance(&scaled(point).map(f64::fract), &[0.5; 3]);
            let entry = best.entry(cell(point)).or_insert((offset, point));
            *entry = if offset < entry.0 { (offset, point) } else { *entry };
        }
        rest.retain(|&point| best.get(&cell(point)).is_none_or(|entry| entry.1 != point));
        let mut chosen: Vec<_> = best.into_values().map(|entry| entry.1).collect();
        // Scrambled, so that any first part of a level covers the whole.
        chosen.sort_by_key(|&point| (point as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15));
        order.extend(chosen);
        levels.push((side, order.len()));
        if rest.is_empty() {
            break;
        }
    }
    order.extend(rest);
    (order, levels)
}

impl Kriging {
    /// The field at each point in order.
    pub fn draw(&self, rng: &mut dyn Rng) -> Vec<f64> {
        let mut field: Vec<f64> = Vec::with_capacity(self.variances.len());
        for (rank, variance) in self.variances.iter().enumerate() {
            let mean: f64 =
                row(&self.weights, rank).map(|(other, weight)| weight * field[other as usize]).sum();
            field.push(mean + variance.sqrt() * rng.sample::<f64, _>(StandardNormal));
        }
        field
    }
}

/// Each point with the nearest other, and no pair twice.
pub(super) fn nearest_pairs(points: &[Point]) -> BTreeSet<[u32; 2]> {
    let tree = tree_of(points);
    let pair = |(point, own): (&Point, u32)| {
        by_distance(&tree, point).find(|&other| other != own).map(|other| [own.min(other), own.max(other)])
    };
    points.iter().zip(0..).filter_map(pair).collect()
}

/// Errors of variance one at some points.
pub fn correlated_noise(points: &[Point], correlated: Correlated, rng: &mut dyn Rng) -> Vec<f64> {
    let neighbourhoods = Neighbourhoods::new(points, [NEIGHBOURS[1]; 2], |levels| levels[levels.len() - 1].1);
    let (field, share) = (neighbourhoods.kriging(correlated.length).draw(rng), correlated.share);
    let error = |&rank: &u32| {
        share.sqrt() * field[rank as usize] + (1.0 - share).sqrt() * rng.sample::<f64, _>(StandardNormal)
    };
    neighbourhoods.ranks.iter().map(error).collect()
}

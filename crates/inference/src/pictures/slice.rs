//! A line or a plane through the domain, as pixels. Fields are computed at a few of them, the sites, and
//! interpolated to the rest, so the work does not grow with the mesh.

use std::collections::HashMap;
use std::f64::consts::TAU;

use driftwell_diagnostics::quantiles;
use driftwell_fem::{Point, distance};
use driftwell_report::{Axis, Panel, Raster, number};
use rayon::prelude::*;

use super::Labels;
use crate::store::Replay;

/// Along the longest side, by dimension.
const PIXELS: [f64; 3] = [800.0, 600.0, 360.0];
const SITES_PER_WAVE: f64 = 10.0;
/// The least and the most pixels from one site to the next.
const STRIDES: [f64; 2] = [4.0, 7.0];
/// Along the short side of a sliver.
const FEWEST_PIXELS: usize = 60;

pub(super) struct Slice {
    /// The coordinates that run rightward and upward.
    pub axes: [usize; 2],
    /// In three dimensions, the third coordinate and its value.
    pub cut: Option<(usize, f64)>,
    pub extent: [[f64; 2]; 2],
    counts: [usize; 2],
    /// The index and the centre of each pixel that lies in the domain.
    inside: Vec<usize>,
    pub pixels: Vec<Point>,
    pub sites: Vec<Point>,
    /// For each of those pixels, four sites with their weights.
    stencils: Vec<[(usize, f64); 4]>,
}

impl Slice {
    /// The whole of a line or a plane, or three planes through the strongest feature of a solid's `mean`.
    pub fn all(replay: &Replay, nodes: &[Point], mean: &[f64]) -> Vec<Self> {
        let mesh = replay.setup.domain.outline();
        if mesh.dimension() < 3 {
            return vec![Self::new(replay, [0, 1], None)];
        }
        let centre = strongest_feature(nodes, mean, mesh.bounds());
        [([0, 1], 2), ([0, 2], 1), ([1, 2], 0)]
            .map(|(axes, normal)| Self::new(replay, axes, Some((normal, centre[normal]))))
            .into()
    }

    fn new(replay: &Replay, axes: [usize; 2], cut: Option<(usize, f64)>) -> Self {
        let (setup, basis) = (&replay.setup, &replay.parameterisation.basis);
        let (dimension, [low, high]) = (setup.domain.dimension(), setup.domain.outline().bounds());
        let extent = axes.map(|axis| [low[axis], high[axis]]);
        let side =
            extent.map(|[low, high]| high - low).into_iter().fold(0.0, f64::max) / PIXELS[dimension - 1];
        let counts = axes.map(|axis| match axis < dimension {
            true => (((high[axis] - low[axis]) / side).round() as usize).max(FEWEST_PIXELS),
            false => 1,
        });
        let place = |index: usize| [index % counts[0], index / counts[0]];
        let centre = |index: usize| {
            let mut point = [0.0; 3];
            cut.iter().for_each(|&(normal, level)| point[normal] = level);
            for (k, axis) in axes.into_iter().enumerate() {
                let share = (place(index)[k] as f64 + 0.5) / counts[k] as f64;
                point[axis] = low[axis] + share * (high[axis] - low[axis]);
            }
            point
        };
        let is_inside =
            |index: &usize| setup.domain.box_size().is_some() || setup.locator.holds(&centre(*index));
        let inside: Vec<_> = (0..counts[0] * counts[1]).into_par_iter().filter(is_inside).collect();
        let pixels: Vec<_> = inside.iter().map(|&index| centre(index)).collect();

        let wave = basis.eigenvalues().last().map_or(f64::INFINITY, |last| TAU / last.sqrt());
        let stride = (wave / SITES_PER_WAVE / side).clamp(STRIDES[0], STRIDES[1]);
        let steps = counts.map(|count| {
            let length = (count - 1).max(1) as f64;
            length / (length / if dimension == 1 { 1.0 } else { stride }).ceil()
        });
        let pieces = replay.parameterisation.pieces(&pixels);
        // Each piece has its own site at a node of the lattice, so that jumps stay sharp: the node itself if
        // the piece holds it, and else the piece's nearest pixel.
        let (mut known, mut sites) = (HashMap::new(), Vec::<(f64, Point)>::new());
        let mut stencil = |pixel: usize| {
            let at = [0, 1].map(|k| place(inside[pixel])[k] as f64 / steps[k]);
            [[0.0, 0.0], [1.0, 0.0], [0.0, 1.0], [1.0, 1.0]].map(|corner| {
                let node = [0, 1].map(|k| at[k].floor() + corner[k] * f64::from(counts[k] > 1));
                let [x, y] = [0, 1].map(|k| at[k] - node[k]);
                let site =
                    *known.entry((node.map(|index| index as u32), pieces[pixel])).or_insert_with(|| {
                        sites.push((f64::INFINITY, pixels[pixel]));
                        sites.len() - 1
                    });
                if x * x + y * y < sites[site].0 {
                    sites[site] = (x * x + y * y, pixels[pixel]);
                }
                let weight = |k: usize| (1.0 - corner[k] - at[k].fract()).abs();
                (site, weight(0) * weight(1))
            })
        };
        let stencils = (0..pixels.len()).map(&mut stencil).collect();
        let sites = sites.into_iter().map(|site| site.1).collect();
        Self { axes, cut, extent, counts, inside, pixels, sites, stencils }
    }

    /// From a value at each site to one at each pixel.
    pub fn spread(&self, at_site: impl Fn(usize) -> f64) -> Vec<f64> {
        let sum =
            |stencil: &[(usize, f64); 4]| stencil.iter().map(|&(site, weight)| weight * at_site(site)).sum();
        self.stencils.iter().map(sum).collect()
    }

    pub fn raster(&self, at_pixels: impl IntoIterator<Item = f64>) -> Raster {
        let mut values = vec![f64::NAN; self.counts[0] * self.counts[1]];
        self.inside.iter().zip(at_pixels).for_each(|(&index, value)| values[index] = value);
        Raster { extent: self.extent, counts: self.counts, values }
    }

    /// A map with its axes, and nothing on it.
    pub fn panel(&self, title: &str, labels: &Labels) -> Panel {
        let cut =
            self.cut.map(|(normal, level)| format!(", {} = {}", ["x", "y", "z"][normal], number(level, 3)));
        Panel {
            title: format!("{title}{}", cut.unwrap_or_default()),
            axes: [0, 1].map(|k| Axis::new(&labels.axes[self.axes[k]]).between(self.extent[k])),
            is_map: true,
            ..Panel::default()
        }
    }
}

/// The middle of the nodes at which a field is furthest from its median, away from the faces of the bounds.
fn strongest_feature(nodes: &[Point], field: &[f64], [low, high]: [Point; 2]) -> Point {
    let [median] = quantiles(&mut field.to_vec(), [0.5]);
    let is_central =
        |node: &Point| (0..3).all(|k| (0.15..=0.85).contains(&((node[k] - low[k]) / (high[k] - low[k]))));
    let central = || nodes.iter().zip(field).filter(|node| is_central(node.0));
    let greatest = central().map(|node| (node.1 - median).abs()).fold(0.0, f64::max);
    let strong: Vec<_> =
        central().filter(|node| (node.1 - median).abs() >= 0.95 * greatest).map(|node| *node.0).collect();
    let middle = [0, 1, 2].map(|k| strong.iter().map(|node| node[k]).sum::<f64>() / strong.len() as f64);
    // Two features have their middle between them.
    let nearest = strong.into_iter().min_by(|a, b| distance(a, &middle).total_cmp(&distance(b, &middle)));
    nearest.unwrap_or([0, 1, 2].map(|k| (low[k] + high[k]) / 2.0))
}

//! Disks and balls, in concentric layers.

use std::f64::consts::{FRAC_PI_4, TAU};

use super::grid::grid;
use crate::cell::CellKind;
use crate::mesh::{Cells, Group, Mesh, boundary_facets};
use crate::point::with_length;

/// Ring k has 6k vertices, so the triangles are all close to equilateral.
pub(super) fn disk(radius: f64, rings: usize) -> Mesh {
    let vertex = |ring: usize, step: usize| match ring {
        0 => 0,
        _ => (1 + 3 * ring * (ring - 1) + step % (6 * ring)) as u32,
    };
    let (mut points, mut corners) = (vec![[0.0; 3]], Vec::with_capacity(18 * rings * rings));
    for ring in 1..=rings {
        let distance = radius * (ring as f64 / rings as f64);
        for step in 0..6 * ring {
            let (sine, cosine) = (TAU * step as f64 / (6 * ring) as f64).sin_cos();
            points.push([distance * cosine, distance * sine, 0.0]);
            let inner = step - step / ring;
            corners.extend([vertex(ring - 1, inner), vertex(ring, step), vertex(ring, step + 1)]);
            if (step + 1) % ring != 0 {
                corners.extend([
                    vertex(ring - 1, inner),
                    vertex(ring, step + 1),
                    vertex(ring - 1, inner + 1),
                ]);
            }
        }
    }
    curved(&Cells::straight(CellKind::Triangle, points, corners), radius)
}

/// A cube's shells, each mapped to a sphere at equal angles. The grid is reflected in each octant so that
/// every diagonal points outwards: the map then squeezes the longest edges, and no cell has all its
/// corners on the boundary.
pub(super) fn ball(radius: f64, shells: usize) -> Mesh {
    let cells = grid(
        &[2 * shells; 3],
        false,
        |index| index < shells,
        |index| {
            let offset = index.map(|i| i as f64 - shells as f64);
            let shell = offset.iter().fold(0.0, |shell, x| x.abs().max(shell));
            if shell == 0.0 {
                return [0.0; 3];
            }
            with_length(&offset.map(|x| (FRAC_PI_4 * x / shell).tan()), radius * (shell / shells as f64))
        },
    );
    curved(&cells, radius)
}

fn curved(cells: &Cells, radius: f64) -> Mesh {
    let boundary = Group::new("boundary", cells.kind().dimension() - 1, boundary_facets(cells));
    Mesh::on_sphere(cells.with_order(2), vec![boundary], radius)
}

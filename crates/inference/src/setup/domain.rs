//! The domain as a family of meshes. A resolution is the cells along a shape's longest side, or the
//! number of times that a mesh file is refined.

use std::f64::consts::PI;
use std::path::Path;
use std::sync::Arc;

use driftwell_fem::{
    Census, Embedding, Mesh, MeshBuilder, Point, Shape, Space, checked_box_mesh, square_counts,
};
use driftwell_models::Coarse;
use driftwell_param::{Basis, Function};
use driftwell_problem::{ElementKind, Formula, Geometry, PdeProblem};

use super::thin::flat_shares;
use crate::Error;
use crate::error::{Result, refuse};

/// Cells along the outline of a shape in one, two and three dimensions.
const OUTLINE_CELLS: [usize; 3] = [16, 16, 8];

pub(crate) struct Domain {
    shape: Option<Shape>,
    /// A file's mesh as given, or a shape's at a modest resolution.
    outline: Arc<Mesh>,
    census: Option<Census>,
    /// The content of the mesh file.
    pub file: Option<Arc<Vec<u8>>>,
    pub order: usize,
    tensor: bool,
    /// The cells along each side of a box over those along the longest, unless they are square.
    shares: Option<Vec<f64>>,
    /// Points towards which a shape's cells shrink.
    pub sources: Vec<[f64; 2]>,
    /// The resolution, if the user fixed it.
    pub fixed: Option<usize>,
}

impl Domain {
    /// `file` stands in for the mesh file.
    pub fn new(problem: &PdeProblem, file: Option<Arc<Vec<u8>>>) -> Result<Self> {
        let (domain, mut shares) = (&problem.domain, flat_shares(problem));
        let (order, tensor) =
            (domain.order, shares.is_some() || domain.element == Some(ElementKind::Quadrilateral));
        let shape = match domain.geometry.clone() {
            Geometry::Mesh(path) => {
                let file = file.map_or_else(|| driftwell_formats::mesh::load(&path).map(Arc::new), Ok)?;
                let (mesh, census) = read_mesh(&file, &path)?;
                let tensor = !mesh.kind().is_simplex();
                return Ok(Self {
                    shape: None,
                    outline: Arc::new(mesh),
                    census: Some(census),
                    file: Some(file),
                    order,
                    tensor,
                    shares,
                    sources: Vec::new(),
                    fixed: domain.refine,
                });
            }
            Geometry::Box { size } => Shape::Box { size },
            Geometry::Disk { radius } => Shape::Disk { radius },
            Geometry::Ball { radius } => Shape::Ball { radius },
            Geometry::Polygon { vertices, holes } => Shape::Polygon { vertices, holes },
        };
        let cells = OUTLINE_CELLS[shape.dimension() - 1];
        let outline =
            Arc::new(shape.mesh(cells, tensor).map_err(|error| Error::Input(format!("domain: {error}")))?);
        let mut given = domain.cells.first().copied();
        if let (Shape::Box { size }, [_, _, ..]) = (&shape, &domain.cells[..]) {
            let longest = domain.cells[size.iter().position(|&side| side == shape.extent()).unwrap_or(0)];
            shares = Some(domain.cells.iter().map(|&count| count as f64 / longest as f64).collect());
            given = Some(longest);
        }
        let fixed = given.or(domain.refine.map(|_| cells)).map(|cells| cells << domain.refine.unwrap_or(0));
        Ok(Self {
            shape: Some(shape),
            outline,
            census: None,
            file: None,
            order,
            tensor,
            shares,
            sources: Vec::new(),
            fixed,
        })
    }

    pub fn dimension(&self) -> usize {
        self.outline.dimension()
    }

    pub fn outline(&self) -> &Arc<Mesh> {
        &self.outline
    }

    /// The counts of a mesh file as given.
    pub fn census(&self) -> Option<&Census> {
        self.census.as_ref()
    }

    pub fn is_shape(&self) -> bool {
        self.shape.is_some()
    }

    /// The sides, if the domain is a box.
    pub fn box_size(&self) -> Option<&[f64]> {
        if let Some(Shape::Box { size }) = &self.shape { Some(size) } else { None }
    }

    /// The longest side of the bounding box.
    pub fn extent(&self) -> f64 {
        let [low, high] = self.outline.bounds();
        (0..3).map(|axis| high[axis] - low[axis]).fold(0.0, f64::max)
    }

    /// The key that sets the resolution.
    pub fn key(&self) -> &'static str {
        if self.is_shape() { "domain.cells" } else { "domain.refine" }
    }

    /// The cells along each side, if the domain is a box.
    pub fn counts(&self, resolution: usize) -> Option<Vec<usize>> {
        let along = |share: &f64| ((resolution as f64 * share).round() as usize).max(1);
        match &self.shares {
            Some(shares) => Some(shares.iter().map(along).collect()),
            None => Some(square_counts(self.box_size()?, resolution)),
        }
    }

    /// What `domain.cells` or `domain.refine` is at a resolution.
    fn setting(&self, resolution: usize) -> Vec<usize> {
        self.counts(resolution).filter(|_| self.shares.is_some()).unwrap_or(vec![resolution])
    }

    /// That as a user would write it.
    pub fn setting_text(&self, resolution: usize) -> String {
        match &self.setting(resolution)[..] {
            [one] => one.to_string(),
            each => format!("{each:?}"),
        }
    }

    /// Makes a problem's section give the mesh of a resolution.
    pub fn pin(&self, resolution: usize, section: &mut driftwell_problem::Domain) {
        let is_shape = self.is_shape();
        section.cells = if is_shape { self.setting(resolution) } else { Vec::new() };
        section.refine = (!is_shape).then_some(resolution);
        section.element.get_or_insert(match is_shape && self.tensor {
            true => ElementKind::Quadrilateral,
            false => ElementKind::Simplex,
        });
    }

    pub fn mesh(&self, resolution: usize) -> Result<Arc<Mesh>> {
        let Some(shape) = &self.shape else {
            return Ok((0..resolution).fold(self.outline.clone(), |mesh, _| Arc::new(mesh.refined())));
        };
        self.mesh_of(shape, resolution, self.tensor)
    }

    fn mesh_of(&self, shape: &Shape, resolution: usize, tensor: bool) -> Result<Arc<Mesh>> {
        let mesh = match (shape, &self.shares) {
            (Shape::Box { size }, Some(_)) => checked_box_mesh(size, &self.setting(resolution), tensor),
            _ => shape.graded_mesh(resolution, tensor, &self.sources),
        };
        mesh.map(Arc::new).map_err(|error| Error::Input(format!("domain: {error}")))
    }

    /// How many times finer than the outline a resolution is.
    fn refinement(&self, resolution: usize) -> f64 {
        if self.is_shape() {
            resolution as f64 / OUTLINE_CELLS[self.dimension() - 1] as f64
        } else {
            (resolution as f64).exp2()
        }
    }

    /// About the number of nodes of an order at a resolution, without building the mesh.
    pub fn nodes(&self, resolution: usize, order: usize) -> f64 {
        if let Some(counts) = self.counts(resolution) {
            return counts.iter().map(|&count| count as f64 * order as f64 + 1.0).product();
        }
        let cells_per_vertex = if self.tensor { 1.0 } else { [1.0, 2.0, 5.0][self.dimension() - 1] };
        let linear = self.refinement(resolution) * order as f64;
        self.outline.cell_count() as f64 / cells_per_vertex * linear.powi(self.dimension() as i32)
    }

    /// The least resolution whose cells are no longer than `spacing`.
    pub fn resolution_for(&self, spacing: f64) -> usize {
        match self.is_shape() {
            true => ((self.extent() / spacing).ceil() as usize).max(4),
            false => (self.outline.spacing() / spacing).log2().ceil().max(0.0) as usize,
        }
    }

    /// The least resolution with just over two nodes to the shortest wave, so that none can pass for a longer one.
    pub fn resolution_of_waves(&self, basis: &Basis, eigenvalue: f64) -> usize {
        let phase = 3.0 * self.order as f64;
        let Some((shares, half_waves)) = self.shares.as_ref().zip(basis.half_waves()) else {
            return self.resolution_for(phase / eigenvalue.sqrt());
        };
        let along =
            |(share, half_waves): (&f64, usize)| (PI * half_waves as f64 / phase / share).ceil() as usize;
        shares.iter().zip(half_waves).map(along).fold(4, usize::max)
    }

    /// The least resolution that is `factor` times finer.
    pub fn finer(&self, resolution: usize, factor: f64) -> usize {
        if self.is_shape() {
            (resolution as f64 * factor).ceil() as usize
        } else {
            resolution + factor.log2().ceil() as usize
        }
    }

    /// Cheaper spaces than that of a resolution, from the coarsest at level 0. A shape's have multiples of
    /// `step` cells. If the equation `lumps`, a box's have quadratic tensor cells, which then need no assembly.
    pub fn rung(&self, resolution: usize, level: usize, step: usize, lumps: bool) -> Option<Coarse> {
        let Some(shape) = &self.shape else {
            let (refinements, order) = (level / 2, 1 + level % 2);
            // The solver's own space in single precision needs a second factor, which a large one does not repay.
            if (refinements, order) == (resolution, 2)
                && (self.order == 1 && !lumps || self.nodes(resolution, 2) > 3e4)
            {
                return None;
            }
            let space = (refinements <= resolution)
                .then(|| self.mesh(refinements).map(|mesh| Space::new(mesh, order)))?
                .ok()?;
            return Some(Coarse { space, lumped: order == 1 });
        };
        let mut ladder = std::iter::successors(Some(4usize.next_multiple_of(step)), |&cells| {
            (cells < resolution).then(|| (cells * 5).div_ceil(4).next_multiple_of(step).min(resolution))
        });
        let lumped = lumps && self.box_size().is_some();
        let mesh = self.mesh_of(shape, ladder.nth(level)?, if lumps { lumped } else { self.tensor }).ok()?;
        Some(Coarse { space: Space::new(mesh, if lumps { 2 } else { self.order }), lumped })
    }

    /// The number of coordinates that users give for a point: three if the mesh lies in a tilted plane.
    pub fn coordinates(&self) -> usize {
        if self.outline.embedding().is_some_and(Embedding::is_tilted) { 3 } else { self.dimension() }
    }

    /// A user's point in the mesh's own coordinates, and its distance from the mesh's plane.
    pub fn flatten(&self, point: &Point) -> (Point, f64) {
        self.outline
            .embedding()
            .filter(|plane| plane.is_tilted())
            .map_or((*point, 0.0), |plane| plane.flatten(point))
    }

    /// A point of the mesh in the user's coordinates.
    pub fn lift(&self, point: &Point) -> Point {
        self.outline.embedding().map_or(*point, |plane| plane.lift(point))
    }

    pub fn describe(&self, point: &Point) -> String {
        describe(&self.lift(point)[..self.coordinates()])
    }

    /// A formula as a function of the mesh's points.
    pub fn function(&self, formula: &Formula, key: &str) -> Result<Function> {
        let plane = self.outline.embedding().cloned();
        if plane.is_none() && formula.dimension() > self.dimension() {
            refuse!(
                "{key} uses {}, but the domain is {}D",
                ["x", "y", "z"][formula.dimension() - 1],
                self.dimension()
            );
        }
        let formula = formula.clone();
        Ok(match formula.as_constant() {
            Some(value) => Arc::new(move |_| value),
            None => Arc::new(move |point| {
                formula.evaluate(&plane.as_ref().map_or(*point, |plane| plane.lift(point)))
            }),
        })
    }

    /// The index of the physical group of this name and dimension.
    pub fn group(&self, name: &str, dimension: usize, key: &str) -> Result<usize> {
        let groups =
            || self.outline.groups().iter().enumerate().filter(|(_, group)| group.dimension == dimension);
        let exact = groups().find(|(_, group)| group.name == name);
        if let Some((index, _)) =
            exact.or_else(|| groups().find(|(_, group)| group.name.eq_ignore_ascii_case(name)))
        {
            return Ok(index);
        }
        let known: Vec<_> = groups().map(|(_, group)| format!("{:?}", group.name)).collect();
        let known = if known.is_empty() { "none".into() } else { known.join(", ") };
        refuse!(
            "{key}: the domain has no group {name:?} of dimension {dimension}; those that it has are: {known}"
        )
    }
}

/// Coordinates in brackets, to seven significant digits.
pub(crate) fn describe(coordinates: &[f64]) -> String {
    format!(
        "({})",
        coordinates.iter().map(|&value| (value as f32).to_string()).collect::<Vec<_>>().join(", ")
    )
}

fn read_mesh(bytes: &[u8], path: &Path) -> Result<(Mesh, Census)> {
    let file = driftwell_formats::mesh::parse(bytes, path)?;
    let mut builder = MeshBuilder::new(file.points.clone());
    let groups: Vec<_> =
        file.groups.iter().map(|group| builder.add_group(&group.name, group.dimension)).collect();
    let mut memberships = Vec::new();
    for cell in file.cells() {
        memberships.clear();
        memberships.extend(cell.groups.iter().map(|&group| groups[group]));
        builder.add_cell(cell.dimension, cell.nodes, &memberships);
    }
    builder.build().map_err(|error| Error::Input(format!("{}: {error}", path.display())))
}

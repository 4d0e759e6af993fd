//! The regions of a mesh file, as the zones between which a smooth field may jump.

use driftwell_fem::{Mesh, Space};
use driftwell_param::{Basis, Extra, LEVEL_SD, Role};
use driftwell_problem::BasisKind;

use super::{Setup, chromophores, plain_name};

/// Beyond this many, regions are a way to label cells, and the `regions` basis suits them.
pub(super) const MOST_ZONES: usize = 256;
/// How the name of a jump begins.
pub(crate) const JUMP: &str = "jump_";

pub(crate) struct Zones {
    /// The first piece has the most of the boundary, and no jump.
    pub pieces: Basis,
    /// The prior of each field's jump into each other piece.
    pub jumps: Vec<Extra>,
    /// The first piece's name, and in words which region each name that had to be changed stands for.
    pub first: String,
    pub renamings: String,
}

/// The region of each cell, and the regions' names. Any cells of no group make a last one.
pub(super) fn regions_of_cells(mesh: &Mesh) -> (Vec<u32>, Vec<&str>) {
    let mut groups: Vec<_> =
        mesh.groups().iter().filter(|group| group.dimension == mesh.dimension()).enumerate().collect();
    let mut names: Vec<_> = groups.iter().map(|(_, group)| group.name.as_str()).collect();
    // Where groups overlap, as an inclusion does a group for the whole body, the smaller one holds.
    groups.sort_by_key(|(_, group)| std::cmp::Reverse(group.cells().len()));
    let mut of_cell = vec![groups.len() as u32; mesh.cell_count()];
    for (region, group) in &groups {
        group.cells().iter().for_each(|&cell| of_cell[cell as usize] = *region as u32);
    }
    names.extend(of_cell.contains(&(groups.len() as u32)).then_some("rest"));
    (of_cell, names)
}

impl Setup {
    /// Nothing unless the basis is smooth and the mesh has several regions.
    pub fn zones(&self) -> Option<Zones> {
        let mesh = self.domain.outline();
        let (of_cell, names) = regions_of_cells(mesh);
        let is_smooth = matches!(self.problem.prior.basis, BasisKind::Dirichlet | BasisKind::Neumann);
        if !is_smooth || !(2..=MOST_ZONES).contains(&names.len()) {
            return None;
        }
        let (space, mut contacts) = (Space::new(mesh.clone(), 1), vec![None; names.len()]);
        for (cell, &region) in of_cell.iter().enumerate() {
            let corners = space.cell_nodes(cell).iter().filter(|&&node| space.is_boundary()[node as usize]);
            *contacts[region as usize].get_or_insert(0) += corners.count();
        }
        let mut order: Vec<_> = (0..names.len()).filter(|&region| contacts[region].is_some()).collect();
        let first = (0..order.len()).rev().max_by_key(|&place| contacts[order[place]])?;
        order[..=first].rotate_right(1);
        let mut zone_of = vec![0; names.len()];
        order.iter().zip(0..).for_each(|(&region, zone)| zone_of[region] = zone);

        let mut prefixes: Vec<_> = chromophores(&self.problem)
            .iter()
            .map(|column| format!("{JUMP}{}_", plain_name(&column.0)))
            .collect();
        prefixes.extend(prefixes.is_empty().then(|| JUMP.into()));
        let plain: Vec<_> = names.iter().map(|name| plain_name(name)).collect();
        let name = &|&region: &usize| match plain.iter().filter(|&other| *other == plain[region]).count() {
            1 => plain[region].clone(),
            _ => format!("{}_{}", plain[region], region + 1),
        };
        let jump = |name: String| Extra { role: Role::Logarithm(name), mean: 0.0, sd: LEVEL_SD };
        let jumps = prefixes
            .iter()
            .flat_map(|prefix| order[1..].iter().map(move |region| prefix.clone() + &name(region)));
        let of_cell = of_cell.iter().map(|&region| zone_of[region as usize]).collect();
        let renamed = order[1..].iter().filter(|&region| name(region) != names[*region].replace(' ', "_"));
        (order.len() > 1).then(|| Zones {
            first: names[order[0]].into(),
            renamings: renamed
                .map(|region| format!("; `{}` is {:?}", name(region), names[*region]))
                .collect(),
            pieces: Basis::regions(mesh.clone(), of_cell, order.len()),
            jumps: jumps.map(jump).collect(),
        })
    }
}

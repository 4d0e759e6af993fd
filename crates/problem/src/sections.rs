//! What each section of the problem file means, and the limits on its numbers.

use std::collections::BTreeSet;

use crate::field::{Field, Result};
use crate::keys::{ELEMENTS, LINKS, SHAPE_KEYS};
use crate::{
    BasisKind, Checks, Domain, Formula, Functional, Geometry, Model, Output, PdeProblem, Prior, Region,
    Scale, Units, data, sampler,
};

const MOST_CELLS: usize = 100_000;
const MOST_REFINEMENTS: usize = 10;
const MOST_MODES: usize = 20_000;
const MOST_SMOOTHNESS: f64 = 100.0;

pub(crate) fn problem(root: &Field) -> Result<PdeProblem> {
    root.check_keys()?;
    let (checks, output) = (root.get("checks"), root.get("output"));
    // Keys are checked before values, since a misplaced key is the cause of a missing one.
    for section in ["domain", "units", "prior", "data", "sampler", "checks", "output"] {
        root.get(section).check_keys()?;
    }
    // Only the kind can tell whether a domain is needed.
    if root.get("model").has_entries() && !root.get("domain").is_given() {
        root.get("model").get("kind").choice(&crate::meshless::every_kind())?;
    }
    let domain = domain(&root.get("domain"))?;
    let model = Model::read(&root.get("model"))?;
    Ok(PdeProblem {
        units: Units::read(&root.get("units"), &model)?,
        prior: prior(&root.get("prior"), &model)?,
        data: data::read(&root.get("data"), &domain.geometry)?,
        model,
        domain,
        sampler: sampler::read(&root.get("sampler"))?,
        checks: Checks {
            mesh: checks.get("mesh").optional(Field::flag)?.unwrap_or(true),
            diffusion: checks.get("diffusion").optional(Field::flag)?.unwrap_or(true),
        },
        output: Output {
            probes: output.get("probes").optional(Field::path)?,
            log_likelihood: output.get("log_likelihood").optional(Field::flag)?.unwrap_or(false),
        },
        functionals: root.get("functional").optional(functionals)?.unwrap_or_default(),
    })
}

fn domain(section: &Field) -> Result<Domain> {
    let geometry = geometry(section)?;
    let cells = |field: &Field| match &geometry {
        Geometry::Box { size } if field.is_list() => {
            let wanted = format!("one number, or a list with one for each of the box's {} sides", size.len());
            field.list(size.len()..=size.len(), &wanted, |field| field.count(1, MOST_CELLS))
        }
        _ => Ok(vec![field.count(1, MOST_CELLS)?]),
    };
    Ok(Domain {
        cells: section.get("cells").optional(cells)?.unwrap_or_default(),
        geometry,
        refine: section.get("refine").optional(|field| field.count(0, MOST_REFINEMENTS))?,
        order: section.get("order").optional(|field| field.count(1, 2))?.unwrap_or(2),
        element: section.get("element").optional(|field| field.choice(ELEMENTS))?,
    })
}

fn geometry(section: &Field) -> Result<Geometry> {
    let (shape, mesh, cells) = (section.get("shape"), section.get("mesh"), section.get("cells"));
    let name = match (shape.is_given(), mesh.is_given()) {
        (true, true) => return Err(mesh.error("give either `shape` or `mesh`, not both")),
        (false, false) => {
            return Err(section.error(
                "the [domain] section needs a shape, such as shape = \"box\" with size = [1.0, 1.0], \
                 or a file, such as mesh = \"tissue.msh\"",
            ));
        }
        (true, false) => shape.choice(&["box", "disk", "ball", "polygon"].map(|name| (name, name)))?,
        (false, true) if cells.is_given() => {
            return Err(cells.error("a mesh file brings its own cells; remove this key, or use `refine`"));
        }
        (false, true) => "mesh file",
    };
    for (key, shapes) in SHAPE_KEYS {
        let field = section.get(key);
        if field.is_given() && !shapes.contains(&name) {
            let shapes = shapes.join(" or a ");
            return Err(
                field.error(format!("this describes a {shapes}, but the domain is a {name}; remove it"))
            );
        }
    }
    Ok(match name {
        "box" => {
            let wanted =
                "a list of 1 to 3 sides, with decimal points and not decimal commas, such as [1.5, 1.0]";
            Geometry::Box { size: section.get("size").list(1..=3, wanted, Field::positive)? }
        }
        "disk" => Geometry::Disk { radius: section.get("radius").positive()? },
        "ball" => Geometry::Ball { radius: section.get("radius").positive()? },
        "polygon" => {
            let holes = |field: &Field| field.list(0..=usize::MAX, "a list of polygons", outline);
            Geometry::Polygon {
                vertices: outline(&section.get("vertices"))?,
                holes: section.get("holes").optional(holes)?.unwrap_or_default(),
            }
        }
        _ => Geometry::Mesh(mesh.path()?),
    })
}

fn outline(field: &Field) -> Result<Vec<[f64; 2]>> {
    field.list(3..=usize::MAX, "a polygon of 3 or more points, such as [[0, 0], [1, 0], [0, 1]]", |point| {
        let coordinates = point.list(2..=2, "a point [x, y], such as [0.5, 1.0]", Field::finite)?;
        Ok([coordinates[0], coordinates[1]])
    })
}

fn prior(section: &Field, model: &Model) -> Result<Prior> {
    let default = Prior::default();
    let scale = |field: &Field| {
        field.positive_or(Scale::Fixed, &[("theory", Scale::Theory), ("unknown", Scale::Unknown)])
    };
    let smoothness = |field: &Field| {
        let wanted = format!("a positive number up to {MOST_SMOOTHNESS}");
        field.real(wanted, |value| value > 0.0 && value <= MOST_SMOOTHNESS)
    };
    let (background, backgrounds) = match section.get("background") {
        field if field.has_entries() => (None, backgrounds(&field, model)?),
        field => (field.optional(background)?.flatten(), Vec::new()),
    };
    Ok(Prior {
        basis: basis(section)?,
        modes: section.get("modes").optional(|field| field.count(1, MOST_MODES))?,
        link: section.get("link").optional(|field| field.choice(LINKS))?.unwrap_or(default.link),
        background,
        backgrounds,
        scale: section.get("scale").optional(scale)?.unwrap_or(default.scale),
        smoothness: section.get("smoothness").optional(smoothness)?.unwrap_or(default.smoothness),
        jumps: section.get("jumps").optional(Field::flag)?,
    })
}

fn basis(section: &Field) -> Result<BasisKind> {
    let choices = [
        ("dirichlet", BasisKind::Dirichlet),
        ("neumann", BasisKind::Neumann),
        ("regions", BasisKind::Regions),
        ("blocks", BasisKind::Blocks(Vec::new())),
    ];
    let blocks = section.get("blocks");
    match (section.get("basis").optional(|field| field.choice(&choices))?, blocks.is_given()) {
        (Some(BasisKind::Blocks(_)), _) | (None, true) => {
            let wanted = "the number of blocks along each axis, such as [8, 8]";
            let counts = blocks.list(1..=3, wanted, |field| field.count(1, MOST_MODES))?;
            let total: u64 = counts.iter().map(|&count| count as u64).product();
            if total > MOST_MODES as u64 {
                return Err(blocks.error(format!("that makes {total} blocks; use at most {MOST_MODES}")));
            }
            Ok(BasisKind::Blocks(counts))
        }
        (Some(_), true) => Err(blocks.error("this needs basis = \"blocks\"; set that, or remove this key")),
        (basis, false) => Ok(basis.unwrap_or_default()),
    }
}

fn background(field: &Field) -> Result<Option<Formula>> {
    field.unless_unknown(|field| field.positive_formula("a positive number, a formula or \"unknown\""))
}

/// The backgrounds that are known, by chromophore.
fn backgrounds(field: &Field, model: &Model) -> Result<Vec<(String, Formula)>> {
    if !model.has_spectra() {
        return Err(field.error(
            "a table gives one background for each chromophore, which needs model.wavelengths and \
             model.extinction; without them, give a positive number, a formula or \"unknown\"",
        ));
    }
    Ok(field.named(background)?.into_iter().filter_map(|(name, known)| Some((name, known?))).collect())
}

fn functionals(field: &Field) -> Result<Vec<Functional>> {
    let mut names = BTreeSet::new();
    let mut functional = |section: &Field| {
        section.check_keys()?;
        let (field, wanted) = (section.get("name"), "a name made of letters, digits and underscores");
        let name = field.text(wanted)?.to_owned();
        if !name.chars().all(|letter| letter.is_alphanumeric() || letter == '_') {
            return Err(field.expected(wanted));
        }
        if !names.insert(name.clone()) {
            return Err(field.expected("a name that no other functional has"));
        }
        let region =
            |field: &Field| Ok(Region(field.text("the name of a physical group, or a formula")?.to_owned()));
        let of = |field: &Field| Ok(field.text("the name of a chromophore, or \"saturation\"")?.to_owned());
        Ok(Functional {
            name,
            of: section.get("of").optional(of)?,
            region: section.get("region").optional(region)?,
            minus: section.get("minus").optional(region)?,
            threshold: section.get("threshold").optional(Field::finite)?,
        })
    };
    // `[functional]` with single brackets can only mean one of them.
    if field.is_table() {
        return Ok(vec![functional(field)?]);
    }
    field.list(0..=usize::MAX, "sections headed [[functional]]", functional)
}

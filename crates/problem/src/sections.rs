//! What each section of the problem file means, and the limits on its numbers.

use std::collections::{BTreeMap, BTreeSet};

use crate::array;
use crate::field::{Field, Result};
use crate::keys::{DESCENTS, ELEMENTS, LINKS, METHODS, SCHEMES, SHAPE_KEYS};
use crate::spelling::nearest;
use crate::{
    BasisKind, ByGroup, Checks, Column, Data, Domain, Formula, Functional, Geometry, Model, Noise, Output,
    Prior, Problem, Proxy, Radius, Region, Sampler, Scale,
};

const MOST_CELLS: usize = 100_000;
const MOST_REFINEMENTS: usize = 10;
const MOST_MODES: usize = 20_000;
const MOST_SMOOTHNESS: f64 = 100.0;
const MOST_COLUMNS: usize = 1_000_000;
const MOST_CHAINS: usize = 4096;
const MOST_DRAWS: usize = 100_000_000;
const MOST_THINNING: usize = 1_000_000;

pub(crate) fn problem(root: &Field) -> Result<Problem> {
    root.check_keys()?;
    let (checks, output) = (root.get("checks"), root.get("output"));
    // Keys are checked before values, since a misplaced key is the cause of a missing one.
    for section in ["domain", "prior", "data", "sampler", "checks", "output"] {
        root.get(section).check_keys()?;
    }
    let domain = domain(&root.get("domain"))?;
    Ok(Problem {
        model: model(&root.get("model"))?,
        prior: prior(&root.get("prior"))?,
        data: data(&root.get("data"), &domain.geometry)?,
        domain,
        sampler: sampler(&root.get("sampler"))?,
        checks: checks.get("mesh").optional(Field::flag)?.map(|mesh| Checks { mesh }).unwrap_or_default(),
        output: Output { probes: output.get("probes").optional(Field::path)? },
        functionals: root.get("functional").optional(functionals)?.unwrap_or_default(),
    })
}

fn domain(section: &Field) -> Result<Domain> {
    Ok(Domain {
        geometry: geometry(section)?,
        cells: section.get("cells").optional(|field| field.count(1, MOST_CELLS))?,
        refine: section.get("refine").optional(|field| field.count(0, MOST_REFINEMENTS))?,
        order: section.get("order").optional(|field| field.count(1, 2))?.unwrap_or(2),
        element: section.get("element").optional(|field| field.choice(ELEMENTS))?.unwrap_or_default(),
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

fn model(section: &Field) -> Result<Model> {
    // An unknown kind explains the unknown keys that come with it, so it is reported first.
    let kind = |field: &Field| field.choice(&[("schrodinger", ())]);
    section.get("kind").optional(kind)?;
    section.check_keys()?;
    kind(&section.get("kind"))?;
    Ok(Model::Schrodinger { boundary: by_group(&section.get("boundary"))? })
}

fn by_group(field: &Field) -> Result<ByGroup> {
    if field.entries().next().is_none() {
        return field.formula().map(ByGroup::Everywhere);
    }
    let groups = field.entries().map(|(group, field)| Ok((group.to_owned(), field.formula()?)));
    groups.collect::<Result<_>>().map(ByGroup::Groups)
}

fn prior(section: &Field) -> Result<Prior> {
    let default = Prior::default();
    let scale = |field: &Field| {
        field.positive_or(Scale::Fixed, &[("theory", Scale::Theory), ("unknown", Scale::Unknown)])
    };
    let smoothness = |field: &Field| {
        let wanted = format!("a positive number up to {MOST_SMOOTHNESS}");
        field.real(wanted, |value| value > 0.0 && value <= MOST_SMOOTHNESS)
    };
    Ok(Prior {
        basis: basis(section)?,
        modes: section.get("modes").optional(|field| field.count(1, MOST_MODES))?,
        link: section.get("link").optional(|field| field.choice(LINKS))?.unwrap_or(default.link),
        background: section.get("background").optional(background)?.flatten(),
        scale: section.get("scale").optional(scale)?.unwrap_or(default.scale),
        smoothness: section.get("smoothness").optional(smoothness)?.unwrap_or(default.smoothness),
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
    let wanted = "a positive number, a formula or \"unknown\"";
    let text = field.text(wanted)?.trim();
    if text.chars().all(char::is_alphabetic) && nearest(text, ["unknown"]).is_some() {
        return field.choice(&[("unknown", None)]);
    }
    let formula = field.formula()?;
    if formula.as_constant().is_some_and(|value| value <= 0.0) {
        return Err(field.expected(wanted));
    }
    Ok(Some(formula))
}

fn data(section: &Field, geometry: &Geometry) -> Result<Option<Data>> {
    if section.entries().next().is_none() {
        return Ok(None);
    }
    let noise = |field: &Field| field.positive_or(Noise::Fixed, &[("unknown", Noise::Unknown)]);
    Ok(Some(Data {
        file: section.get("file").path()?,
        noise: section.get("noise").optional(noise)?,
        noise_guess: section.get("noise_guess").optional(Field::positive)?,
        columns: section.get("columns").optional(columns)?.unwrap_or_default(),
        array: section.get("array").optional(array::name)?,
        grid: array::grid(section, geometry)?,
        mask: section.get("mask").optional(array::mask)?,
    }))
}

fn columns(field: &Field) -> Result<BTreeMap<String, Column>> {
    let mut taken = Vec::new();
    let mut column = |field: &Field| {
        let column = if field.is_bare() {
            Column::Position(field.count(1, MOST_COLUMNS)?)
        } else {
            Column::Name(field.text("the name or the position of a column")?.to_owned())
        };
        if taken.contains(&column) {
            return Err(field.expected("a column that has no other role"));
        }
        taken.push(column.clone());
        Ok(column)
    };
    if field.is_table() {
        field.check_keys()?;
        return field.entries().map(|(role, field)| Ok((role.to_owned(), column(&field)?))).collect();
    }
    let wanted = "a table such as { x = \"east\", value = 3 }, or a list of names in the order x[, y[, z]], value[, sd]";
    let listed = field.list(2..=5, wanted, column)?;
    Ok(listed.into_iter().enumerate().map(|(index, column)| ((index + 1).to_string(), column)).collect())
}

fn sampler(section: &Field) -> Result<Sampler> {
    let default = Sampler::default();
    let ess = section.get("ess").optional(|field| {
        field.real(format!("a positive number up to {MOST_DRAWS}"), |ess| {
            ess > 0.0 && ess <= MOST_DRAWS as f64
        })
    })?;
    let draws = section.get("draws").optional(|field| field.count(1, MOST_DRAWS))?;
    if ess.is_some() && draws.is_some() {
        return Err(section.get("draws").error("`ess` and `draws` both say when to stop; keep one of them"));
    }
    let proxy = section.get("proxy");
    proxy.check_keys()?;
    let radius = |field: &Field| field.positive_or(Radius::Fixed, &[("theory", Radius::Theory)]);
    Ok(Sampler {
        method: section.get("method").optional(|field| field.choice(METHODS))?.unwrap_or(default.method),
        ess: if draws.is_some() { None } else { ess.or(default.ess) },
        draws,
        chains: section
            .get("chains")
            .optional(|field| field.count(1, MOST_CHAINS))?
            .unwrap_or(default.chains),
        seed: section.get("seed").optional(|field| field.whole(0..=u64::MAX))?.unwrap_or(default.seed),
        step: section.get("step").optional(Field::positive)?,
        scheme: section.get("scheme").optional(|field| field.choice(SCHEMES))?.unwrap_or(default.scheme),
        thin: section.get("thin").optional(|field| field.count(1, MOST_THINNING))?,
        max_gradients: section.get("max_gradients").optional(|field| field.whole(1..=u64::MAX))?,
        descent: section.get("descent").optional(|field| field.choice(DESCENTS))?.unwrap_or(default.descent),
        proxy: Proxy { radius: proxy.get("radius").optional(radius)? },
    })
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
        Ok(Functional {
            name,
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

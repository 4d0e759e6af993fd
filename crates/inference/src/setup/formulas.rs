//! Tries the problem's formulas on a mesh, so that a bad value is refused by its key and its place.

use driftwell_fem::{Point, Rule, Space};
use driftwell_models::{Diffusion, Parts};
use driftwell_param::Function;

use super::Setup;
use crate::error::{Result, refuse};

impl Setup {
    pub(super) fn check_formulas(&self, space: &Space) -> Result<()> {
        let equation = &self.equation;
        for background in self.backgrounds()? {
            self.require(&background, "prior.background", space.points(), true)?;
        }
        self.check_fixed(space)?;
        if matches!(equation.diffusion, Diffusion::Constant(_)) {
            return Ok(());
        }
        let (inside, rule) = (space.quadrature_points(&Rule::gauss(space.element())), space.boundary_rule());
        if let Diffusion::Optical { scattering, .. } = &equation.diffusion {
            scattering
                .iter()
                .try_for_each(|function| self.require(function, "model.scattering", &inside, true))?;
        }
        equation
            .absorbed
            .iter()
            .try_for_each(|signal| self.require(&signal.grueneisen, "model.grueneisen", &inside, true))?;
        let key = if equation.absorbed.is_some() { "model.illumination" } else { "model.flux" };
        let lists = equation
            .sources
            .iter()
            .map(|source| (&source.inflow, key))
            .chain([(&equation.fixed, "model.boundary")]);
        for (parts, key) in lists {
            for group in parts.0.iter().filter_map(|part| part.0) {
                if !rule.in_group(space.mesh(), group).contains(&true) {
                    refuse!(
                        "{key}: the group {:?} is not on the boundary",
                        space.mesh().groups()[group].name
                    );
                }
            }
            for (holder, point) in parts.at_points(space, &rule).iter().zip(&rule.points) {
                holder
                    .flatten()
                    .into_iter()
                    .try_for_each(|function| self.require(function, key, &[*point], false))?;
            }
        }
        let mut densities = equation.sources.iter().filter_map(|source| source.density.as_ref());
        densities.try_for_each(|function| self.require(function, "model.source", &inside, false))
    }

    fn require(&self, function: &Function, key: &str, points: &[Point], positive: bool) -> Result<()> {
        let is_bad = |value: f64| !value.is_finite() || (positive && value <= 0.0);
        let Some(point) = points.iter().find(|point| is_bad(function(point))) else { return Ok(()) };
        let wanted = if positive { "positive" } else { "finite" };
        refuse!(
            "{key} is {} at {}; it must be {wanted} everywhere",
            function(point),
            self.domain.describe(point)
        )
    }

    /// Given values are finite, and for the Schrödinger equation they cover the boundary.
    fn check_fixed(&self, space: &Space) -> Result<()> {
        let (fixed, must_cover) =
            (&self.equation.fixed, matches!(self.equation.diffusion, Diffusion::Constant(_)));
        let is_bad = |(node, holder): (usize, Option<Option<&Function>>)| match holder {
            None => must_cover && space.is_boundary()[node],
            Some(function) => function.is_some_and(|function| !function(&space.points()[node]).is_finite()),
        };
        let Some(node) = fixed.at_nodes(space).into_iter().enumerate().position(is_bad) else {
            return Ok(());
        };
        let place = self.domain.describe(&space.points()[node]);
        let mut missing = space.mesh().groups().iter().enumerate().filter(|(index, group)| {
            !fixed.0.iter().any(|(given, _)| given.is_none_or(|given| given == *index))
                && group.dimension + 1 == self.domain.dimension()
                && space.group_nodes(*index).contains(&(node as u32))
        });
        match missing.next().filter(|_| must_cover) {
            Some((_, group)) => refuse!(
                "model.boundary gives no value for the group {:?}, which holds the boundary point {place}",
                group.name
            ),
            None => refuse!(
                "model.boundary has no finite value at the boundary point {place}; give one for the whole boundary"
            ),
        }
    }

    /// Refuses an experiment whose state is the same whatever the coefficient is.
    pub(super) fn require_signal(&self) -> Result<()> {
        let (space, equation) = (Space::new(self.domain.outline().clone(), 2), &self.equation);
        let values = |parts: &Parts| -> Vec<f64> {
            let holders = parts.at_nodes(&space).into_iter().zip(space.points());
            holders
                .filter_map(|(holder, point)| Some(holder?.map_or(f64::NAN, |function| function(point))))
                .collect()
        };
        let (fixed, is_zero) =
            (values(&equation.fixed), |values: &[f64]| values.iter().all(|&value| value == 0.0));
        match equation.diffusion {
            Diffusion::Constant(_) if is_zero(&fixed) => refuse!(
                "model.boundary is zero everywhere, so u is zero whatever f is; give the boundary values of the experiment"
            ),
            Diffusion::Coefficient
                if !super::is_driven(&equation.sources[0]) && fixed.iter().all(|&head| head == fixed[0]) =>
            {
                refuse!(
                    "model.boundary has one head everywhere and there is no source, well or flux, so nothing flows whatever the \
                 conductivity is; give what drives the flow"
                )
            }
            Diffusion::Optical { .. } => {
                match equation.sources.iter().position(|source| is_zero(&values(&source.inflow))) {
                    Some(light) => {
                        refuse!("model.illumination: light {} is zero on the whole boundary", light + 1)
                    }
                    None => Ok(()),
                }
            }
            _ => Ok(()),
        }
    }
}

//! The `[sampler]` section.

use crate::field::{Field, Result};
use crate::keys::{CENTRES, DESCENTS, METHODS, PRECONDITIONERS, SCHEMES, word_for};
use crate::write::{Writer, quoted, real, whole};

const MOST_CHAINS: usize = 4096;
const MOST_DRAWS: usize = 100_000_000;
const MOST_THINNING: usize = 1_000_000;
const MOST_BLOCKS: usize = 1000;

/// The `[sampler]` section.
#[derive(Clone, Debug, PartialEq)]
pub struct Sampler {
    /// The Markov chain.
    pub method: Method,
    /// The effective sample size to reach. After reading, exactly one of this and `draws` is set.
    pub ess: Option<f64>,
    /// A fixed number of draws to keep from each chain.
    pub draws: Option<usize>,
    /// The number of chains.
    pub chains: usize,
    /// The seed of all random numbers.
    pub seed: u64,
    /// The step size. `None` leaves it to the warm-up.
    pub step: Option<f64>,
    /// How the unadjusted Langevin chain is discretised.
    pub scheme: Scheme,
    /// ϑ, from explicit at 0 to implicit at 1.
    pub theta: f64,
    /// Whether the ϑ-method follows the likelihood's gradient.
    pub gradient: bool,
    /// Whether it has an accept step.
    pub adjusted: bool,
    /// `None` means the Laplace approximation.
    pub preconditioner: Option<Preconditioner>,
    /// The runs of coordinates that move in turn.
    pub blocks: usize,
    /// Steps for each draw that is kept.
    pub thin: Option<usize>,
    /// The most gradients to spend.
    pub max_gradients: Option<u64>,
    /// How the mode is sought.
    pub descent: Descent,
    /// The log-concave stand-in for the posterior.
    pub proxy: Proxy,
}

impl Default for Sampler {
    fn default() -> Self {
        Self {
            method: Method::default(),
            ess: Some(1000.0),
            draws: None,
            chains: 16,
            seed: 0,
            step: None,
            scheme: Scheme::default(),
            theta: 0.5,
            gradient: true,
            adjusted: true,
            preconditioner: None,
            blocks: 1,
            thin: None,
            max_gradients: None,
            descent: Descent::default(),
            proxy: Proxy::default(),
        }
    }
}

/// The Markov chain.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Method {
    /// A Langevin warm-up on the proxy, then Hamiltonian steps on the posterior.
    #[default]
    Auto,
    /// The unadjusted Langevin algorithm on the proxy.
    Ula,
    /// Hamiltonian Monte Carlo.
    Hmc,
    /// Random-walk Metropolis.
    Rwm,
    /// The Metropolis-adjusted Langevin algorithm.
    Mala,
    /// The preconditioned Crank–Nicolson method.
    Pcn,
    /// Any member of the ϑ-method family.
    Theta,
}

/// The covariance that shapes a chain's steps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Preconditioner {
    /// The identity.
    None,
    /// The prior's.
    Prior,
    /// The Laplace approximation's.
    Laplace,
}

/// How the unadjusted Langevin chain is discretised.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Scheme {
    /// The noise is the mean of this step's and the next one's.
    #[default]
    LeimkuhlerMatthews,
    /// Euler–Maruyama, as in the theory.
    Euler,
}

/// How the mode is sought.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Descent {
    /// Along the gradient preconditioned by the Gauss–Newton Hessian.
    #[default]
    Preconditioned,
    /// Along the gradient itself, as in the theory.
    Plain,
}

/// The `[sampler.proxy]` section.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Proxy {
    /// The radius of the proxy's ball. `None` leaves it to the data.
    pub radius: Option<Radius>,
    /// Its centre.
    pub centre: Centre,
}

/// The centre of the proxy's ball.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Centre {
    /// The posterior's mode.
    #[default]
    Mode,
    /// The estimate that needs no iteration, as in the theory.
    Initialiser,
}

/// The radius of the proxy's ball.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Radius {
    /// This value.
    Fixed(f64),
    /// The theory's asymptotic value.
    Theory,
}

pub(crate) fn read(section: &Field) -> Result<Sampler> {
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
    let flag = |key: &str| Ok(section.get(key).optional(Field::flag)?.unwrap_or(true));
    let (gradient, adjusted) = (flag("gradient")?, flag("adjusted")?);
    if !gradient && !adjusted {
        return Err(section.get("adjusted").error(
            "with neither the gradient nor the accept step, the chain would never see the data; keep one of them",
        ));
    }
    let share = |field: &Field| field.real("a number from 0 to 1", |theta| (0.0..=1.0).contains(&theta));
    Ok(Sampler {
        theta: section.get("theta").optional(share)?.unwrap_or(default.theta),
        gradient,
        adjusted,
        preconditioner: section.get("preconditioner").optional(|field| field.choice(PRECONDITIONERS))?,
        blocks: section
            .get("blocks")
            .optional(|field| field.count(1, MOST_BLOCKS))?
            .unwrap_or(default.blocks),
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
        proxy: Proxy {
            radius: proxy.get("radius").optional(radius)?,
            centre: proxy.get("centre").optional(|field| field.choice(CENTRES))?.unwrap_or_default(),
        },
    })
}

impl Sampler {
    pub(crate) fn write(&self, file: &mut Writer) {
        let default = Self::default();
        file.section("[sampler]");
        file.key("method", quoted(word_for(METHODS, self.method)));
        file.optional("ess", self.ess.filter(|_| self.draws.is_none()).map(real));
        file.optional("draws", self.draws);
        file.key("chains", self.chains);
        file.key("seed", whole(self.seed));
        file.optional("step", self.step.map(real));
        file.key("scheme", quoted(word_for(SCHEMES, self.scheme)));
        file.changed("theta", self.theta, default.theta, real);
        file.changed("gradient", self.gradient, default.gradient, |flag| flag);
        file.changed("adjusted", self.adjusted, default.adjusted, |flag| flag);
        file.optional(
            "preconditioner",
            self.preconditioner.map(|choice| quoted(word_for(PRECONDITIONERS, choice))),
        );
        file.changed("blocks", self.blocks, default.blocks, |count| count);
        file.optional("thin", self.thin);
        file.optional("max_gradients", self.max_gradients.map(whole));
        file.key("descent", quoted(word_for(DESCENTS, self.descent)));
        let radius = self.proxy.radius.map(|radius| match radius {
            Radius::Fixed(radius) => real(radius),
            Radius::Theory => quoted("theory"),
        });
        file.optional("proxy.radius", radius);
        file.changed("proxy.centre", self.proxy.centre, Centre::Mode, |centre| {
            quoted(word_for(CENTRES, centre))
        });
    }

    /// For some keys, whether they are set to no effect, and why.
    pub(crate) fn unused(&self) -> Vec<(bool, &'static str, String)> {
        use Method::{Auto, Mala, Pcn, Rwm, Theta, Ula};
        let (default, method) = (Self::default(), word_for(METHODS, self.method));
        let only = |is_set: bool, key: &'static str, owners: &[Method]| {
            let names: Vec<_> =
                owners.iter().map(|&owner| format!("\"{}\"", word_for(METHODS, owner))).collect();
            let reason =
                format!("it belongs to the method {} and the method is \"{method}\"", names.join(" or "));
            (is_set && !owners.contains(&self.method), key, reason)
        };
        let is_overruled = self.method == Ula
            && self.proxy.radius == Some(Radius::Theory)
            && self.preconditioner.is_some_and(|choice| choice != Preconditioner::None);
        vec![
            only(self.scheme != default.scheme, "sampler.scheme", &[Ula]),
            only(self.theta != default.theta, "sampler.theta", &[Theta]),
            only(self.gradient != default.gradient, "sampler.gradient", &[Theta]),
            only(self.adjusted != default.adjusted, "sampler.adjusted", &[Theta]),
            only(self.blocks != default.blocks, "sampler.blocks", &[Rwm, Mala, Pcn, Theta]),
            only(self.preconditioner.is_some(), "sampler.preconditioner", &[Ula, Rwm, Mala, Pcn, Theta]),
            (
                is_overruled,
                "sampler.preconditioner",
                "the theory's radius goes with no preconditioner".into(),
            ),
            only(self.proxy.radius.is_some(), "sampler.proxy.radius", &[Auto, Ula]),
            only(self.proxy.centre != Centre::Mode, "sampler.proxy.centre", &[Ula]),
        ]
    }
}

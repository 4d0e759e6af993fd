//! Colour maps, and inks that colour-blind readers can tell apart.

use crate::scale::Scale;
use crate::{Axis, Colours};

pub(crate) type Rgb = [u8; 3];

pub(crate) const BLACK: Rgb = [30; 3];
pub(crate) const PALE: Rgb = [226; 3];
/// Two maps and the greys of text then fit into one palette. It is odd, so that zero has a level.
const LEVELS: usize = 113;

/// The colour of a line, a dot or a band.
#[derive(Clone, Copy)]
pub enum Ink {
    /// For references, such as a truth.
    Black,
    /// For what stands in the background.
    Grey,
    /// One of a cycle of Okabe and Ito's colours, from blue.
    Series(usize),
}

impl Ink {
    pub(crate) fn rgb(self) -> Rgb {
        const SERIES: [Rgb; 4] = [[0, 114, 178], [213, 94, 0], [0, 158, 115], [204, 121, 167]];
        match self {
            Self::Black => BLACK,
            Self::Grey => [140; 3],
            Self::Series(index) => SERIES[index % SERIES.len()],
        }
    }
}

pub(crate) struct ColourMap {
    pub scale: Scale,
    levels: Vec<Rgb>,
}

impl ColourMap {
    pub fn new(colours: &Colours) -> Self {
        let level = |index: usize| match colours {
            Colours::Sequential(_) => colorous::VIRIDIS.eval_rational(index, LEVELS),
            Colours::Diverging(..) => colorous::RED_BLUE.eval_rational(LEVELS - 1 - index, LEVELS),
        };
        let axis = match colours {
            Colours::Sequential(axis) => axis.clone(),
            Colours::Diverging(label, reach) => Axis::new(label).between([-reach, *reach]),
        };
        Self {
            scale: Scale::new(&axis, []),
            levels: (0..LEVELS).map(|index| level(index).as_array()).collect(),
        }
    }

    /// The colour at a share of the bar's length.
    pub fn along(&self, share: f64) -> Rgb {
        self.levels[((share * LEVELS as f64) as usize).min(LEVELS - 1)]
    }

    pub fn of(&self, value: f64) -> Option<Rgb> {
        (!value.is_nan()).then(|| self.along(self.scale.share(value)))
    }
}

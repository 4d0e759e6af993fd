//! Pictures and the HTML page, from plain data.
//!
//! Nothing here knows what the numbers mean. Every figure is a bitmap, so that the page's size does not
//! grow with the data, and it looks the same in every browser with no script, font or request.

mod canvas;
mod colours;
mod encode;
mod figure;
mod layout;
mod marks;
mod page;
mod scale;

pub use colours::Ink;
pub use figure::{Axis, Colours, Figure, Mark, Panel, Raster, span};
pub use page::{Bar, Block, Page, Section, Tone};
pub use scale::number;

//! One HTML page that needs no other file. All text is escaped.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Serialize, Serializer};

use crate::Figure;
use crate::canvas::DENSITY;

/// A verdict, and the evidence for it.
#[derive(Serialize)]
pub struct Page {
    /// What the page is about.
    pub title: String,
    /// The verdict's colour.
    pub tone: Tone,
    /// The verdict, in a few words.
    pub verdict: String,
    /// Paragraphs that explain it.
    pub reasons: Vec<String>,
    /// The rest. Those with no blocks are left out.
    pub sections: Vec<Section>,
}

/// Whether news is good.
#[derive(Clone, Copy, Serialize)]
pub enum Tone {
    /// All is well.
    Good,
    /// There is something to know.
    Caution,
    /// Something must change.
    Bad,
}

/// Blocks under a heading.
#[derive(Serialize)]
pub struct Section {
    /// The heading.
    pub title: &'static str,
    /// The content.
    pub blocks: Vec<Block>,
}

/// A part of a section.
#[derive(Serialize)]
pub enum Block {
    /// A paragraph.
    Text(String),
    /// Text whose layout is kept.
    Code(String),
    /// Rows of a name and numbers, of which the first is the header.
    Table(Vec<Vec<String>>),
    /// For each check: its tone, its name, its finding, and any advice.
    Checks(Vec<(Tone, String, String, String)>),
    /// Shares of a whole.
    Bars(Vec<Bar>),
    /// A figure and its caption.
    Figure(#[serde(serialize_with = "embedded")] Figure, String),
}

/// A named share of a whole.
#[derive(Serialize)]
pub struct Bar {
    /// Before the bar.
    pub name: String,
    /// Its length.
    pub percent: f64,
    /// After it.
    pub amounts: Vec<String>,
}

/// The width at which to show a figure, and its bytes.
fn embedded<S: Serializer>(figure: &Figure, serializer: S) -> Result<S::Ok, S::Error> {
    let canvas = figure.draw();
    (canvas.size()[0] / DENSITY as usize, BASE64_STANDARD.encode(crate::encode::png(&canvas)))
        .serialize(serializer)
}

impl Page {
    /// The whole document.
    pub fn html(&self) -> String {
        // The name's ending turns escaping on.
        minijinja::Environment::new()
            .render_named_str("page.html", include_str!("page.html"), minijinja::value::Serde(self))
            .expect("the template fits the page")
    }
}

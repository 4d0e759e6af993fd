//! Where results live: a journal while a run is going, and the posterior file when it is done.

mod description;
mod draws;
mod fields;
mod fingerprint;
mod image;
mod meshless;
mod pointwise;
mod posterior;
mod replay;
mod scene;

use serde::Serialize;
use serde::de::DeserializeOwned;

pub(crate) use description::{BOUNDARY, Columns, Description, NoiseFound, Stat};
pub(crate) use draws::{Draws, journal_path};
pub(crate) use fields::{MOST_DRAWS, STATISTICS, Sites};
pub(crate) use fingerprint::Fingerprint;
pub(crate) use meshless::MeshlessScene;
pub(crate) use pointwise::require_room_for_pointwise;
pub(crate) use posterior::{Appendix, PosteriorFile, write_posterior};
pub(crate) use replay::{Replay, drawn_changes};
pub(crate) use scene::{Scene, shown_space};

/// Of the posterior file and the journal. Every later release must open every earlier version.
const FORMAT_VERSION: i64 = 2;
/// Of the sampler's state within them. State of another version is dropped, and the draws are kept.
const STATE_VERSION: u8 = 2;

/// A part of the sampler's state, as bytes.
pub(crate) fn encode(state: &impl Serialize) -> Vec<u8> {
    let mut bytes = vec![STATE_VERSION];
    postcard::to_extend(state, &mut bytes).expect("state holds only numbers");
    bytes
}

/// Nothing if the bytes are empty or of another version.
pub(crate) fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Option<T> {
    postcard::from_bytes_exact(bytes.strip_prefix(&[STATE_VERSION])?).ok()
}

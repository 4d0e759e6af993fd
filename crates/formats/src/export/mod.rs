//! Results in the formats of other programs: VTK's `.vtu` and NumPy's `.npz`.

mod npz;
mod vtu;

pub use npz::Npz;
pub use vtu::write_vtu;

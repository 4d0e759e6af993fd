//! Named arrays, as `numpy.savez` writes them.

use std::io::{self, Seek, Write};

use npyz::{AutoSerialize, DType, WriteOptions, WriterBuilder};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

/// An archive that is being written.
pub struct Npz<W: Write + Seek>(ZipWriter<W>);

impl<W: Write + Seek> Npz<W> {
    /// An empty archive.
    pub fn new(out: W) -> Self {
        Self(ZipWriter::new(out))
    }

    fn begin(&mut self, name: &str) -> io::Result<&mut ZipWriter<W>> {
        let options = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
        self.0.start_file(format!("{name}.npy"), options.large_file(true))?;
        Ok(&mut self.0)
    }

    /// Adds an array whose last index runs fastest.
    pub fn array<T: AutoSerialize + Copy>(
        &mut self,
        name: &str,
        shape: &[usize],
        values: &[T],
    ) -> io::Result<()> {
        let shape: Vec<_> = shape.iter().map(|&length| length as u64).collect();
        let out = io::BufWriter::new(self.begin(name)?);
        let mut writer = WriteOptions::<T>::new().default_dtype().shape(&shape).writer(out).begin_nd()?;
        writer.extend(values.iter().copied())?;
        writer.finish()
    }

    /// Adds a string, which NumPy reads without unpickling.
    pub fn text(&mut self, name: &str, text: &str) -> io::Result<()> {
        let dtype = DType::Plain(format!("<U{}", text.chars().count()).parse().map_err(io::Error::other)?);
        let mut writer =
            WriteOptions::<str>::new().dtype(dtype).shape(&[]).writer(self.begin(name)?).begin_nd()?;
        writer.push(text)?;
        writer.finish()
    }

    /// Writes the archive's index.
    pub fn finish(self) -> io::Result<()> {
        self.0.finish()?.flush()
    }
}

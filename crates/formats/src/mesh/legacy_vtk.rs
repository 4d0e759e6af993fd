//! Legacy `.vtk` files, text or binary, in versions 1 to 5.1.
//!
//! `vtkio` rejects the type names that meshio writes, and gives no place for an error, so they are read here.

use super::MeshFile;
use super::grid::{Grid, NumberType, Piece, group_array_rank, integers};
use super::scanner::{Binary, Scanner};
use crate::error::{Fault, quoted};

struct Parser<'a> {
    scanner: Scanner<'a>,
    piece: Piece,
    /// The number of points or cells that the arrays being read describe.
    length: usize,
    /// Of the last array, which its metadata may name.
    components: usize,
    in_cell_data: bool,
}

pub(super) fn parse(bytes: &[u8]) -> Result<MeshFile, Fault> {
    let mut scanner = Scanner::new(bytes);
    while !scanner.rest_of_line().starts_with(b"#") {}
    let _title = scanner.rest_of_line();
    let mut parser =
        Parser { scanner, piece: Piece::default(), length: 0, components: 3, in_cell_data: false };
    while parser.section()? {}
    let mut grid = Grid::default();
    grid.push(&parser.piece)?;
    Ok(grid.mesh)
}

impl Parser<'_> {
    /// Reads what one keyword introduces. False at the end of the file.
    fn section(&mut self) -> Result<bool, Fault> {
        let keyword = self.scanner.word().to_ascii_uppercase();
        match keyword.as_slice() {
            b"" => return Ok(false),
            b"ASCII" => {}
            b"BINARY" => self.scanner.binary = Some(Binary { big_endian: true, wide: false }),
            b"DATASET" => {
                let kind = self.scanner.word();
                if !kind.eq_ignore_ascii_case(b"UNSTRUCTURED_GRID") {
                    let message =
                        format!("the VTK data set is {}; save it as an UNSTRUCTURED_GRID", quoted(kind));
                    return Err(self.scanner.fault(message));
                }
            }
            b"POINTS" => {
                let count = self.count()?;
                self.piece.coordinates = self.typed_numbers(count.saturating_mul(3))?;
            }
            b"CELLS" => self.cells()?,
            b"CELL_TYPES" => {
                let count = self.count()?;
                self.piece.types = integers(self.numbers(b"int", count)?);
            }
            b"CELL_DATA" | b"POINT_DATA" => {
                (self.length, self.in_cell_data) = (self.count()?, keyword == b"CELL_DATA")
            }
            b"SCALARS" => self.scalars()?,
            b"FIELD" => self.field()?,
            b"METADATA" => self.skip_metadata(),
            b"EDGE_FLAGS" | b"GLOBAL_IDS" | b"PEDIGREE_IDS" => self.skip_array(Some(1))?,
            b"VECTORS" | b"NORMALS" => self.skip_array(Some(3))?,
            b"TENSORS6" => self.skip_array(Some(6))?,
            b"TENSORS" => self.skip_array(Some(9))?,
            b"TEXTURE_COORDINATES" => self.skip_array(None)?,
            b"COLOR_SCALARS" | b"LOOKUP_TABLE" => {
                let (name, count) = (self.scanner.name(), self.count()?);
                let factor = if keyword == b"LOOKUP_TABLE" { 4 } else { self.length };
                let numbers = self.numbers(b"unsigned_char", count.saturating_mul(factor))?;
                // VTK writes any scalars of one byte as colours, and as text those run from 0 to 1.
                let unit = if self.scanner.binary.is_some() { 1.0 } else { 255.0 };
                if keyword == b"COLOR_SCALARS" {
                    self.offer_labels(
                        name,
                        count,
                        numbers.iter().map(|number| (number * unit).round()).collect(),
                    );
                }
            }
            _ => return Err(self.scanner.unexpected("a VTK keyword", &keyword)),
        }
        Ok(true)
    }

    fn cells(&mut self) -> Result<(), Fault> {
        let (count, size) = (self.count()?, self.count()?);
        if self.scanner.accept("OFFSETS") {
            self.piece.ends = integers(self.typed_numbers(count)?.into_iter().skip(1));
            if !self.scanner.accept("CONNECTIVITY") {
                return Err(self
                    .scanner
                    .fault("CONNECTIVITY does not follow the offsets; export the mesh again"));
            }
            self.piece.connectivity = integers(self.typed_numbers(size)?);
            return Ok(());
        }
        // Before version 5, each cell is its number of nodes and then the nodes.
        let mut numbers = integers(self.numbers(b"int", size)?).into_iter();
        while let Some(node_count) = numbers.next() {
            self.piece.connectivity.extend(numbers.by_ref().take(node_count as usize));
            self.piece.ends.push(self.piece.connectivity.len() as i64);
        }
        Ok(())
    }

    fn scalars(&mut self) -> Result<(), Fault> {
        let (name, kind) = (self.scanner.name(), self.scanner.word());
        let mut components = 1;
        if !self.scanner.accept("LOOKUP_TABLE") {
            components = self.count()?;
            if !self.scanner.accept("LOOKUP_TABLE") {
                return Err(self
                    .scanner
                    .fault("the scalars lack their table; add the line LOOKUP_TABLE default"));
            }
        }
        let _table = self.scanner.word();
        let numbers = self.numbers(kind, self.length.saturating_mul(components))?;
        self.offer_labels(name, components, numbers);
        Ok(())
    }

    fn field(&mut self) -> Result<(), Fault> {
        let _name = self.scanner.word();
        for _ in 0..self.count()? {
            if self.scanner.accept("METADATA") {
                self.skip_metadata();
            }
            let (name, components, tuples) = (self.scanner.name(), self.count()?, self.count()?);
            let numbers = self.typed_numbers(components.saturating_mul(tuples))?;
            self.offer_labels(name, components, numbers);
        }
        Ok(())
    }

    fn offer_labels(&mut self, name: &[u8], components: usize, numbers: Vec<f64>) {
        self.components = components;
        if let Some(rank) = group_array_rank(&String::from_utf8_lossy(name).replace("%20", " "))
            && self.in_cell_data
            && components == 1
            && self.piece.labels.as_ref().is_none_or(|&(best, _)| rank < best)
        {
            self.piece.labels = Some((rank, numbers));
        }
    }

    /// Passes over an array whose number of components is fixed, or else follows its name.
    fn skip_array(&mut self, components: Option<usize>) -> Result<(), Fault> {
        let _name = self.scanner.name();
        self.components = components.map_or_else(|| self.count(), Ok)?;
        self.typed_numbers(self.length.saturating_mul(self.components)).map(drop)
    }

    /// Metadata end at an empty line.
    fn skip_metadata(&mut self) {
        self.scanner.rest_of_line();
        while let line @ [_, ..] = self.scanner.rest_of_line() {
            // A component without a name has an empty line too.
            for _ in (0..self.components.min(1 << 16)).filter(|_| line == b"COMPONENT_NAMES") {
                self.scanner.rest_of_line();
            }
        }
    }

    fn count(&mut self) -> Result<usize, Fault> {
        self.scanner.text("a count")
    }

    fn typed_numbers(&mut self, count: usize) -> Result<Vec<f64>, Fault> {
        let kind = self.scanner.word();
        self.numbers(kind, count)
    }

    fn numbers(&mut self, kind: &[u8], count: usize) -> Result<Vec<f64>, Fault> {
        let kind = NumberType::named(&String::from_utf8_lossy(kind)).ok_or_else(|| {
            self.scanner.fault(format!("arrays of {} are not supported; save the mesh as .vtu", quoted(kind)))
        })?;
        if self.scanner.binary.is_none() {
            return (0..count).map(|_| self.scanner.text("a number")).collect();
        }
        self.scanner.rest_of_line();
        Ok(kind.decode(self.scanner.take(count.saturating_mul(kind.width))?, true))
    }
}

//! Gmsh's formats 2, 4.0 and 4.1.
//!
//! Every turn of a loop over a count from the file consumes input, so a false count ends in an error.

use std::collections::HashMap;

use super::element::{Element, MOST_NODES};
use super::scanner::{Binary, Scanner};
use super::{Group, MeshFile};
use crate::error::Fault;

#[derive(Clone, Copy, PartialEq)]
enum Version {
    Two,
    FourZero,
    FourOne,
}

/// A dimension and a tag, which together identify an entity or a physical group.
type Key = (i64, i64);

struct Parser<'a> {
    scanner: Scanner<'a>,
    version: Version,
    mesh: MeshFile,
    tags: NodeTags,
    names: HashMap<Key, String>,
    /// The physical tags of each entity.
    entities: HashMap<Key, Vec<i64>>,
    groups: HashMap<Key, usize>,
    /// By dimension and physical tag in format 2, by entity in format 4.
    memberships: HashMap<Key, u32>,
}

pub(super) fn parse(bytes: &[u8]) -> Result<MeshFile, Fault> {
    let mut scanner = Scanner::new(bytes);
    let version = read_format(&mut scanner)?;
    let mut parser = Parser {
        scanner,
        version,
        mesh: MeshFile::default(),
        tags: NodeTags::default(),
        names: HashMap::new(),
        entities: HashMap::new(),
        groups: HashMap::new(),
        memberships: HashMap::new(),
    };
    while let Some(section) = parser.scanner.section() {
        match (section, version) {
            (b"PhysicalNames", _) => parser.physical_names()?,
            (b"Nodes", Version::Two) => parser.node_list(false)?,
            (b"ParametricNodes", Version::Two) => parser.node_list(true)?,
            (b"Elements", Version::Two) => parser.element_list()?,
            (b"Entities", Version::FourZero | Version::FourOne) => parser.entities(false)?,
            (b"PartitionedEntities", Version::FourZero | Version::FourOne) => parser.entities(true)?,
            (b"Nodes", _) => parser.node_blocks()?,
            (b"Elements", _) => parser.element_blocks()?,
            _ => {
                parser.scanner.skip_section(section)?;
                continue;
            }
        }
        parser.scanner.end_section(section)?;
    }
    // Names may come after the cells that bear them.
    for (key, &group) in &parser.groups {
        if let Some(name) = parser.names.remove(key).filter(|name| !name.is_empty()) {
            parser.mesh.groups[group].name = name;
        }
    }
    Ok(parser.mesh)
}

fn read_format(scanner: &mut Scanner) -> Result<Version, Fault> {
    loop {
        match scanner.section() {
            Some(b"MeshFormat") => break,
            Some(other) => scanner.skip_section(other)?,
            None => return Err(scanner.fault("no line reads $MeshFormat; export the mesh again")),
        }
    }
    let number: f64 = scanner.text("the version of the format")?;
    let version = match (number * 10.0).round() as i64 {
        20..=22 => Version::Two,
        40 => Version::FourZero,
        41 => Version::FourOne,
        _ => {
            return Err(
                scanner.fault(format!("Gmsh format {number} is not supported; save with `-format msh41`"))
            );
        }
    };
    let is_binary = scanner.text::<u8>("0 for text or 1 for binary")? != 0;
    let size: u8 = scanner.text("the size of a number")?;
    if is_binary {
        if size != 8 && (size != 4 || version != Version::FourOne) {
            return Err(
                scanner.fault(format!("numbers of {size} bytes are not supported; save the mesh as text"))
            );
        }
        scanner.rest_of_line();
        let wide = size == 8;
        scanner.binary = Some(Binary { big_endian: false, wide });
        match scanner.integer()? {
            1 => {}
            0x0100_0000 => scanner.binary = Some(Binary { big_endian: true, wide }),
            _ => return Err(scanner.fault("the binary data are damaged; copy or export the mesh again")),
        }
    }
    scanner.end_section(b"MeshFormat")?;
    Ok(version)
}

impl Parser<'_> {
    fn physical_names(&mut self) -> Result<(), Fault> {
        for _ in 0..self.scanner.text::<u64>("the number of names")? {
            let first = self.scanner.text("the dimension of a group")?;
            let rest = String::from_utf8_lossy(self.scanner.rest_of_line());
            let (tag, name) = rest.split_once([' ', '\t']).unwrap_or((&rest, ""));
            let unquoted = |name: &str| name.split('"').nth(1).unwrap_or(name).trim().to_string();
            match tag.parse::<i64>() {
                Ok(tag) => drop(self.names.insert((first, tag), unquoted(name))),
                // Format 2.0 gives a tag and no dimension.
                Err(_) => self.names.extend((0..4).map(|dimension| ((dimension, first), unquoted(&rest)))),
            }
        }
        Ok(())
    }

    fn entities(&mut self, partitioned: bool) -> Result<(), Fault> {
        let scanner = &mut self.scanner;
        if partitioned {
            let _partitions = scanner.size()?;
            for _ in 0..scanner.size()? {
                let _ghost_and_partition = (scanner.integer()?, scanner.integer()?);
            }
        }
        let counts = [scanner.size()?, scanner.size()?, scanner.size()?, scanner.size()?];
        for (dimension, count) in (0..).zip(counts) {
            for _ in 0..count {
                let tag = scanner.integer()?;
                let mut parent_dimension = dimension;
                if partitioned {
                    parent_dimension = scanner.integer()?;
                    let _parent_and_partitions = (scanner.integer()?, scanner.list()?);
                }
                scanner.skip_reals(if dimension == 0 && self.version == Version::FourOne { 3 } else { 6 })?;
                let physical = scanner.list()?;
                if dimension > 0 {
                    let _boundary = scanner.list()?;
                }
                // A cut between partitions inherits the tags of what it cuts, and is not part of those groups.
                if parent_dimension == dimension {
                    self.entities.insert((dimension, tag), physical);
                }
            }
        }
        Ok(())
    }

    /// The count that opens a section of format 2, which is text even in a binary file.
    fn list_length(&mut self) -> Result<u64, Fault> {
        let length = self.scanner.text("a count")?;
        if self.scanner.binary.is_some() {
            self.scanner.rest_of_line();
        }
        Ok(length)
    }

    fn node_list(&mut self, parametric: bool) -> Result<(), Fault> {
        for _ in 0..self.list_length()? {
            self.node_tag()?;
            self.point()?;
            if parametric {
                let (dimension, _entity) = (self.scanner.integer()?, self.scanner.integer()?);
                self.scanner.skip_reals(if dimension < 3 { dimension } else { 0 })?;
            }
        }
        Ok(())
    }

    fn element_list(&mut self) -> Result<(), Fault> {
        let mut remaining = self.list_length()?;
        while remaining > 0 {
            // Binary files give the type and the number of tags once for a run of cells.
            let is_binary = self.scanner.binary.is_some();
            if !is_binary {
                self.tag()?;
            }
            let element = self.element()?;
            let run = if is_binary { self.scanner.integer()?.cast_unsigned() } else { 1 };
            if run > remaining {
                return Err(self.scanner.fault("there are more cells than announced; export the mesh again"));
            }
            let tag_count = self.scanner.integer()?;
            for _ in 0..run {
                if is_binary {
                    self.tag()?;
                }
                let physical = if tag_count > 0 { self.scanner.integer()? } else { 0 };
                (1..tag_count).try_for_each(|_| self.scanner.integer().map(drop))?;
                let membership = self.membership((element.dimension.into(), physical));
                self.cell(element, membership)?;
            }
            remaining -= run;
        }
        Ok(())
    }

    fn block_count(&mut self) -> Result<u64, Fault> {
        let (blocks, _total) = (self.scanner.size()?, self.scanner.size()?);
        if self.version == Version::FourOne {
            let _least_and_greatest_tag = (self.scanner.size()?, self.scanner.size()?);
        }
        Ok(blocks)
    }

    fn block_entity(&mut self) -> Result<Key, Fault> {
        let (first, second) = (self.scanner.integer()?, self.scanner.integer()?);
        Ok(if self.version == Version::FourOne { (first, second) } else { (second, first) })
    }

    fn node_blocks(&mut self) -> Result<(), Fault> {
        for _ in 0..self.block_count()? {
            let (dimension, _) = self.block_entity()?;
            let parameters = if self.scanner.integer()? == 0 { 0 } else { dimension };
            let count = self.scanner.size()?;
            if self.version == Version::FourOne {
                (0..count).try_for_each(|_| self.node_tag())?;
            }
            for _ in 0..count {
                if self.version == Version::FourZero {
                    self.node_tag()?;
                }
                self.point()?;
                self.scanner.skip_reals(parameters)?;
            }
        }
        Ok(())
    }

    fn element_blocks(&mut self) -> Result<(), Fault> {
        for _ in 0..self.block_count()? {
            let (_, entity) = self.block_entity()?;
            let element = self.element()?;
            for _ in 0..self.scanner.size()? {
                self.tag()?;
                let membership = self.membership((element.dimension.into(), entity));
                self.cell(element, membership)?;
            }
        }
        Ok(())
    }

    fn tag(&mut self) -> Result<u64, Fault> {
        match self.version {
            Version::FourOne => self.scanner.size(),
            _ => self.scanner.integer().map(i64::cast_unsigned),
        }
    }

    fn node_tag(&mut self) -> Result<(), Fault> {
        let tag = self.tag()?;
        self.tags.push(tag).map_err(|message| self.scanner.fault(message))
    }

    fn point(&mut self) -> Result<(), Fault> {
        let point = [self.scanner.real()?, self.scanner.real()?, self.scanner.real()?];
        self.mesh.push_point(point).map_err(|message| self.scanner.fault(message))
    }

    fn element(&mut self) -> Result<Element, Fault> {
        Element::from_gmsh(self.scanner.integer()?).map_err(|message| self.scanner.fault(message))
    }

    fn cell(&mut self, element: Element, membership: u32) -> Result<(), Fault> {
        let mut nodes = [0; MOST_NODES];
        for node in &mut nodes[..element.order.len()] {
            let tag = self.tag()?;
            *node = self.tags.index(tag).ok_or_else(|| {
                self.scanner
                    .fault(format!("a cell uses node {tag}, which is not defined; export the mesh again"))
            })?;
        }
        self.mesh.push_cell(element, &nodes, membership).map_err(|message| self.scanner.fault(message))
    }

    fn membership(&mut self, key: Key) -> u32 {
        *self.memberships.entry(key).or_insert_with(|| {
            let (dimension, tag) = key;
            let physical = match self.version {
                Version::Two => std::slice::from_ref(&tag),
                _ => self.entities.get(&key).map_or(&[][..], Vec::as_slice),
            };
            // Zero stands for no group, and a sign only for an orientation.
            let tags = physical.iter().filter(|&&tag| tag != 0).map(|tag| tag.saturating_abs());
            let groups = tags.map(|tag| {
                *self.groups.entry((dimension, tag)).or_insert_with(|| {
                    self.mesh.groups.push(Group { name: tag.to_string(), dimension: dimension as usize });
                    self.mesh.groups.len() - 1
                })
            });
            let mut groups: Vec<usize> = groups.collect();
            groups.sort_unstable();
            groups.dedup();
            self.mesh.push_membership(groups)
        })
    }
}

/// From tags to indices. Tags usually count upward from the first, and those that do cost no memory.
#[derive(Default)]
struct NodeTags {
    first: u64,
    consecutive: u32,
    others: HashMap<u64, u32>,
}

impl NodeTags {
    fn push(&mut self, tag: u64) -> Result<(), String> {
        if self.index(tag).is_some() {
            return Err(format!("node {tag} is defined twice; renumber the nodes or export the mesh again"));
        }
        let index = self.consecutive + self.others.len() as u32;
        if index as usize == super::LIMIT {
            return Err(super::too_many("nodes"));
        }
        if index == 0 {
            self.first = tag;
        }
        if self.others.is_empty() && tag.wrapping_sub(self.first) == index.into() {
            self.consecutive += 1;
        } else {
            self.others.insert(tag, index);
        }
        Ok(())
    }

    fn index(&self, tag: u64) -> Option<u32> {
        let offset = tag.wrapping_sub(self.first);
        if offset < self.consecutive.into() { Some(offset as u32) } else { self.others.get(&tag).copied() }
    }
}

//! Merging `--set section.key=VALUE` into the tree.

use toml::de::DeValue;

use crate::ProblemError;
use crate::document::{Node, Origin, Source, Value};
use crate::keys::{SECTIONS, SHAPE_KEYS, kinds_taking, plain_key, plain_spelling};

/// The deepest key is `sampler.proxy.radius`; a dot after the second is part of a group's name.
const DEPTH: usize = 3;

/// Applies the source's overrides in order, so that the last one wins.
pub(crate) fn apply(source: &Source, root: &mut Node) -> Result<(), ProblemError> {
    for (index, argument) in source.overrides.iter().enumerate() {
        let origin = Origin::Override(index);
        set(root, argument, origin).map_err(|message| source.error(origin, message))?;
    }
    Ok(())
}

fn set(root: &mut Node, argument: &str, origin: Origin) -> Result<(), String> {
    let malformed = || "expected section.key=VALUE, as in prior.modes=100".to_owned();
    let (path, text) = argument.split_once('=').ok_or_else(malformed)?;
    let path: Vec<&str> = path.splitn(DEPTH, '.').map(|key| key.trim().trim_matches(['"', '\''])).collect();
    if path.contains(&"") {
        return Err(malformed());
    }
    let value = parse_value(text.trim(), origin);
    let (key, sections) = path.split_last().expect("splitting gives at least one part");
    let mut entries = table(root, "", origin)?;
    for section in sections {
        entries = table(slot(entries, section, origin), section, origin)?;
    }
    if let ([section], false) = (sections, matches!(value, Value::Removed)) {
        let word = if let Value::Text(text) = &value { plain_spelling(text) } else { String::new() };
        entries.retain(|(other, node)| !displaces(section, key, &word, other, node.origin));
    }
    *slot(entries, key, origin) = Node { value, origin };
    Ok(())
}

/// A TOML value, or else the text as it stands.
fn parse_value(text: &str, origin: Origin) -> Value {
    if text.is_empty() {
        return Value::Removed;
    }
    match DeValue::parse(text) {
        Ok(value) => Node::new(value.get_ref(), 0, &|_| origin).value,
        Err(_) => Value::Text(text.to_owned()),
    }
}

/// The node under `key`, added if it is missing.
fn slot<'a>(entries: &'a mut Vec<(String, Node)>, key: &str, origin: Origin) -> &'a mut Node {
    let index =
        entries.iter().position(|(other, _)| plain_key(other) == plain_key(key)).unwrap_or_else(|| {
            entries.push((key.to_owned(), Node { value: Value::Removed, origin }));
            entries.len() - 1
        });
    &mut entries[index].1
}

/// The entries of a node, which becomes a table if it is not one.
fn table<'a>(node: &'a mut Node, key: &str, origin: Origin) -> Result<&'a mut Vec<(String, Node)>, String> {
    let is_section = SECTIONS.iter().any(|(section, _)| *section == key);
    let replaceable = match node.value {
        Value::Removed => true,
        Value::Text(_) | Value::Bare(_) => !is_section,
        Value::List(_) | Value::Table(_) => false,
    };
    if replaceable {
        *node = Node { value: Value::Table(Vec::new()), origin };
    }
    match &mut node.value {
        Value::Table(entries) => Ok(entries),
        _ => Err(format!("`{key}` is not a table of keys here, so it can only be set as a whole")),
    }
}

/// Whether setting `key` to `word` takes `other` out of the same section.
///
/// Of two keys that exclude each other, the later wins. Keys that only served the old choice go too if
/// they are the file's; one that was asked for on the command line stays, and is refused by name.
fn displaces(section: &str, key: &str, word: &str, other: &str, origin: Origin) -> bool {
    let from_file = !matches!(origin, Origin::Override(_));
    let shapes = SHAPE_KEYS.iter().find(|(name, _)| *name == other).map(|(_, shapes)| *shapes);
    match (section, key, other) {
        ("sampler", "ess", "draws") | ("sampler", "draws", "ess") => true,
        ("domain", "mesh", "shape") | ("domain", "shape", "mesh") => true,
        ("domain", "mesh", _) => from_file && (shapes.is_some() || other == "cells" || other == "element"),
        ("domain", "shape", _) => from_file && shapes.is_some_and(|shapes| !shapes.contains(&word)),
        ("model", "reflection", "refractive_index") | ("model", "refractive_index", "reflection") => true,
        ("model", "kind", _) => {
            let kinds = kinds_taking(other);
            from_file && !kinds.is_empty() && !kinds.contains(&word)
        }
        ("prior", "basis", "blocks") => from_file && word != "blocks",
        ("prior", "blocks", "basis") => from_file,
        _ => false,
    }
}

//! Text tables, read in each dimension, as points alone, and by chosen columns.
#![no_main]

use std::collections::BTreeMap;

use driftwell_formats::table::{self, Column, Request};
use driftwell_fuzz::{check_table, file_of};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let file = file_of(bytes);
    let named = BTreeMap::from([("x".into(), Column::Name("east".into()))]);
    let placed = BTreeMap::from([("sd".into(), Column::Position(1))]);
    // The length picks the request, which leaves every seed an ordinary table.
    let (dimension, values, columns) = match bytes.len() % 8 {
        0 => (1, true, BTreeMap::new()),
        1 => (3, true, BTreeMap::new()),
        2 => (2, false, BTreeMap::new()),
        3 => (2, true, named),
        4 => (2, true, placed),
        _ => (2, true, BTreeMap::new()),
    };
    if let Ok(table) = table::read(&file, &Request { dimension, values, columns }) {
        check_table(&table, values);
    }
});

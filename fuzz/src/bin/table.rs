//! Text tables, read in each dimension, as points alone, by chosen columns, as series, as frames, and as spectra.
#![no_main]

use std::collections::BTreeMap;

use driftwell_formats::table::{self, Column, Request, Spectra};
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
    let series = bytes.len() % 3 > 0;
    if let Ok(table) = table::read(&file, &Request { dimension, values, series, columns }) {
        check_table(&table, values);
    }
    if let Ok(frame) = table::read_frame(&file, "") {
        assert!(frame.columns.iter().all(|series| series.values.len() == frame.lines.len()));
    }
    if let Ok(Spectra { wavelengths, names, columns, .. }) = table::read_spectra(&file) {
        assert!(wavelengths[0] > 0.0 && wavelengths.is_sorted_by(|one, other| one < other));
        assert!(!names.is_empty() && names.len() == columns.len());
        assert!(columns.iter().all(|column| column.len() == wavelengths.len()));
        assert!(!columns.iter().flatten().any(|value| value.is_infinite()));
    }
});

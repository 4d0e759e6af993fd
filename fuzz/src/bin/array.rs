//! Array files, read as tables, images, volumes and stacks, with and without a mask.
#![no_main]

use std::collections::BTreeMap;

use driftwell_formats::array::{self, Grid, Mask, Request};
use driftwell_fuzz::{check_table, file_of};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let file = file_of(bytes);
    // The names are those in the seeds. The last byte picks one request, since opening a file is the cost.
    let (name, axes, mask) = match bytes.last().map_or(0, |byte| byte % 10) {
        0 => (None, Some("yx"), None),
        1 => (None, None, None),
        2 => (Some("rows"), None, None),
        3 => (Some("image"), Some("yx"), Some("inside")),
        4 => (Some("volume"), Some("zxy"), None),
        5 => (Some("scan/first/volume"), Some("xyz"), None),
        6 => (Some("scan.inner.image"), Some("xy"), None),
        7 => (Some("volume"), Some("ywx"), None),
        8 => (Some("image"), Some("lx"), Some("inside")),
        _ => (Some("image"), Some("xy"), None),
    };
    let request = Request {
        dimension: axes.map_or(3, |axes| axes.matches(['x', 'y', 'z']).count()),
        series: true,
        name: name.map(str::to_owned),
        grid: axes.map(|axes| Grid { spacing: vec![-0.5], origin: Vec::new(), axes: axes.into() }),
        mask: mask.map(|name| Mask { file: None, name: Some(name.into()) }),
        columns: BTreeMap::new(),
    };
    if let Ok(table) = array::read(&file, &request) {
        check_table(&table, true);
    }
});

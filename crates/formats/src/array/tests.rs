use std::fs;

use proptest::prelude::*;

use super::*;

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("src/array/fixtures").join(name)
}

fn table(dimension: usize, name: &str) -> Request {
    let name = Some(name.to_owned()).filter(|name| !name.is_empty());
    Request { dimension, name, grid: None, mask: None, series: false, columns: BTreeMap::new() }
}

fn placed(name: &str, axes: &str, spacing: &[f64], origin: &[f64]) -> Request {
    let grid = Grid { spacing: spacing.into(), origin: origin.into(), axes: axes.into() };
    Request { grid: Some(grid), ..table(axes.len(), name) }
}

/// Puts each element at its indices counted from 1, which the fixtures hold as their digits.
fn image(name: &str, axes: &str) -> Request {
    placed(name, axes, &[1.0], &[1.0])
}

fn masked(request: Request, file: Option<&str>, name: Option<&str>) -> Request {
    Request { mask: Some(Mask { file: file.map(fixture), name: name.map(str::to_owned) }), ..request }
}

fn observations(file: &str, request: &Request) -> Table {
    read(fixture(file), request).unwrap_or_else(|error| panic!("{error}"))
}

fn read_bytes(bytes: &[u8], request: &Request) -> Result<Table, String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, bytes).unwrap();
    read(&file, request).map_err(|error| error.to_string())
}

fn npy(header: &str, values: &[f64]) -> Vec<u8> {
    let values: Vec<u8> = values.iter().flat_map(|value| value.to_le_bytes()).collect();
    [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), &values].concat()
}

fn reals(shape: &str, values: &[f64]) -> Vec<u8> {
    npy(&format!("{{'descr': '<f8', 'fortran_order': False, 'shape': ({shape})}}"), values)
}

const IMAGES: [(&str, &str); 12] = [
    ("image.npy", ""),
    ("masked.npz", "image"),
    ("v6.mat", "image"),
    ("v7.mat", "image"),
    ("v6.mat", "scan.inner.image"),
    ("v7.mat", "scan.inner.image"),
    ("big-endian.mat", ""),
    ("v73.mat", "scan.image"),
    ("nested.hdf5", "image"),
    ("nested.hdf5", "soft"),
    ("nested.hdf5", "twin"),
    ("latest.hdf5", "image"),
];

#[test]
fn every_format_puts_each_value_of_an_image_in_its_place() {
    for (file, name) in IMAGES {
        let table = observations(file, &image(name, "yx"));
        let expected: Vec<f64> = table.points.iter().map(|[x, y, z]| 10.0 * y + x + z).collect();
        assert_eq!((&table.values, table.lines), (&expected, vec![1, 2, 3, 4, 5, 6]), "{file}");
        assert_eq!(table.values[1], if file.ends_with("mat") { 21.0 } else { 12.0 }, "{file}");
    }
}

#[test]
fn every_format_puts_each_value_of_a_volume_in_its_place() {
    let files = [
        ("volume.npy", ""),
        ("v7.mat", "volume"),
        ("v73.mat", "volume"),
        ("nested.hdf5", "/scan/first/volume"),
    ];
    for (file, name) in files {
        let table = observations(file, &image(name, "yzx"));
        let expected: Vec<f64> = table.points.iter().map(|[x, y, z]| 100.0 * y + 10.0 * z + x).collect();
        assert_eq!((table.values.len(), table.values), (24, expected), "{file}");
    }
}

#[test]
fn every_type_keeps_its_sign_and_size() {
    for (name, last) in [("f2", -23.0), ("i1", -23.0), ("i2", -23.0), ("i8", -23.0), ("u4", 4_000_000_023.0)]
    {
        assert_eq!(observations("kinds.npz", &image(name, "yx")).values[5], last, "{name}");
    }
}

#[test]
fn without_an_origin_an_image_starts_at_zero_even_if_mirrored() {
    let table = observations("image.npy", &placed("", "yx", &[0.1, -2.0], &[]));
    assert_eq!((table.points[0], table.points[5]), ([0.05, 3.0, 0.0], [0.25, 1.0, 0.0]));
    let note = "the array (2 × 3) is an image: its first index covers y from 4 to 0 in 2 steps, its second \
                index covers x from 0 to 0.3 in 3 steps";
    assert_eq!(table.notes, [note]);
    let table = observations("image.npy", &placed("", "xy", &[-1.0, 2.0], &[5.0, 7.0]));
    assert_eq!((table.points[0], table.points[5]), ([5.0, 7.0, 0.0], [4.0, 11.0, 0.0]));
}

#[test]
fn an_image_may_be_a_line_or_a_slice() {
    let line = Request { dimension: 1, ..placed("", "", &[2.0], &[]) };
    let table = read_bytes(&reals("1, 3", &[5.0, f64::NAN, 7.0]), &line).unwrap();
    assert_eq!((table.points, table.skipped), (vec![[1.0, 0.0, 0.0], [5.0, 0.0, 0.0]], 1));
    let slice = Request { dimension: 3, ..placed("", "zx", &[1.0], &[0.0, 9.0, 0.0]) };
    assert_eq!(observations("image.npy", &slice).points[5], [2.0, 9.0, 1.0]);
}

#[test]
fn a_mask_goes_by_index_whatever_its_file() {
    for (file, name, mask_file, mask_name) in [
        ("masked.npz", "", None, Some("inside")),
        ("nested.hdf5", "image", None, Some("inside")),
        ("image.npy", "", Some("mask.npy"), None),
        ("image.npy", "", Some("v7.mat"), Some("inside")),
    ] {
        let table = observations(file, &masked(image(name, "yx"), mask_file, mask_name));
        assert_eq!((table.values, table.lines), (vec![11.0, 13.0, 21.0, 22.0], vec![1, 3, 4, 5]), "{file}");
        assert_eq!((table.skipped, table.notes[1].as_str()), (0, "the mask leaves out 2 of 6 observations"));
    }
}

fn stack(name: &str, axes: &str) -> Request {
    Request { series: true, dimension: axes.matches(['x', 'y', 'z']).count(), ..image(name, axes) }
}

#[test]
fn a_stack_gives_each_value_its_light_band_and_pixel() {
    for (file, name) in [("volume.npy", ""), ("v7.mat", "volume")] {
        let Table { points, values, lights, bands, image, .. } = observations(file, &stack(name, "ywx"));
        let (bands, image) = (bands.unwrap(), image.unwrap());
        assert_eq!((values.len(), lights, image.axes.as_str()), (24, None, "yx"));
        assert_eq!(image.centres, [&[1.0, 2.0][..], &[1.0, 2.0, 3.0, 4.0]]);
        for (row, [x, y, _]) in points.into_iter().enumerate() {
            assert_eq!(values[row], 100.0 * y + 10.0 * f64::from(bands[row] + 1) + x, "{file}");
            assert_eq!(f64::from(image.pixels[row]), 4.0 * (y - 1.0) + x - 1.0, "{file}");
        }
        let table = observations(file, &stack(name, "wxl"));
        let indices = table.bands.unwrap().into_iter().zip(table.lights.unwrap()).zip(table.points);
        let digits = indices.map(|((band, light), [x, ..])| f64::from(100 * band + light + 101) + 10.0 * x);
        assert_eq!(digits.collect::<Vec<_>>(), table.values, "{file}");
    }
    let single = read(fixture("volume.npy"), &Request { series: false, ..stack("", "lyx") });
    assert!(single.unwrap_err().to_string().contains("no lights or wavelengths"));
}

#[test]
fn a_mask_fits_a_stack_or_one_of_its_images() {
    let with_mask = |shape: &str, values: &[f64]| {
        let mask = tempfile::NamedTempFile::new().unwrap();
        fs::write(&mask, reals(shape, values)).unwrap();
        read(fixture("image.npy"), &masked(stack("", "lx"), mask.path().to_str(), None))
    };
    let table = with_mask("3,", &[1.0, 0.0, 1.0]).unwrap();
    assert_eq!((table.values, table.image.unwrap().pixels), (vec![11.0, 13.0, 21.0, 23.0], vec![0, 2, 0, 2]));
    let table = with_mask("2, 3", &[0.0, 1.0, 0.0, 1.0, 0.0, 0.0]).unwrap();
    assert_eq!((table.values, table.lights), (vec![12.0, 21.0], Some(vec![0, 1])));
    let message = with_mask("2,", &[1.0, 1.0]).unwrap_err().to_string();
    assert!(message.contains("the image is 3 and the stack is 2 × 3"), "{message}");
}

#[test]
fn a_table_in_an_array_may_have_lights() {
    let columns = [("light".to_owned(), Column::Position(1))].into();
    let request = Request { series: true, columns, ..table(1, "") };
    let table = read_bytes(&reals("2, 3", &[2.0, 0.5, 7.0, 1.0, 0.25, 8.0]), &request).unwrap();
    assert_eq!((table.values, table.lights, table.image), (vec![7.0, 8.0], Some(vec![1, 0]), None));
    assert!(read_bytes(&reals("1, 3", &[0.0, 0.5, 7.0]), &request).unwrap_err().contains("whole number"));
}

#[test]
fn netcdf_is_unpacked_and_its_fill_values_are_missing() {
    let table = observations("packed.nc", &image("", "yx"));
    assert_eq!((table.values, table.skipped), (vec![11.0, 13.0, 21.0, 22.0], 2));
}

#[test]
fn without_a_grid_each_row_is_an_observation() {
    let columns = [("sd".to_owned(), Column::Position(4))].into();
    let request = Request { columns, ..table(2, "rows") };
    for file in ["kinds.npz", "v7.mat"] {
        let Table { points, values, sds, lines, skipped, .. } = observations(file, &request);
        assert_eq!(points, [[1.0, 2.0, 0.0], [7.0, 8.0, 0.0]]);
        assert_eq!((values, sds, lines, skipped), (vec![3.0, 9.0], Some(vec![0.5, 0.25]), vec![1, 3], 1));
    }
    assert_eq!(observations("image.npy", &table(2, "")).values, [13.0, 23.0]);
    let mask = tempfile::NamedTempFile::new().unwrap();
    fs::write(&mask, reals("2,", &[f64::NAN, -1.0])).unwrap();
    assert_eq!(observations("image.npy", &masked(table(2, ""), mask.path().to_str(), None)).values, [23.0]);
}

#[test]
fn what_is_ambiguous_or_unfit_is_refused_with_the_mend() {
    let cases = [
        ("masked.npz", image("", "yx"), "\"image\" (1 × 2 × 3 × 1), \"inside\" (2 × 3), \"wavelength\""),
        ("v7.mat", image("scan", "yx"), "\"scan.inner.image\" (2 × 3)"),
        ("v7.mat", image("cells", "yx"), "holds cells"),
        ("v7.mat", image("complex", "yx"), "holds complex"),
        ("v7.mat", image("scan.empty", "yx"), "is empty"),
        ("v73.mat", image("label", "yx"), "holds text"),
        ("kinds.npz", image("complex", "yx"), "holds complex"),
        ("kinds.npz", image("records", "yx"), "named fields"),
        ("latest.hdf5", image("huge", "yx"), "10000 × 5001, which is over the limit"),
        ("latest.hdf5", image("outside", "yx"), "elsewhere"),
        ("image.npy", image("p0", "yx"), "without a name"),
        ("image.npy", table(1, ""), "data.spacing"),
        ("volume.npy", table(3, ""), "data.spacing"),
        ("volume.npy", image("", "yx"), "(2 × 3 × 4) does not have the 2 axes"),
        ("image.npy", image("", "zx"), "each letter of \"xy\""),
        ("image.npy", Request { dimension: 2, ..image("", "") }, "data.axes is missing"),
        ("image.npy", Request { dimension: 3, ..image("", "yx") }, "slice"),
        ("image.npy", placed("", "yx", &[1.0; 3], &[]), "data.spacing has 3 numbers"),
        ("image.npy", placed("", "yx", &[1e308], &[]), "finite"),
        ("volume.npy", masked(image("", "xyz"), Some("mask.npy"), None), "the mask is 2 × 3"),
        ("image.npy", masked(table(2, ""), Some("mask.npy"), None), "for each row"),
        ("masked.npz", masked(image("", "yx"), None, Some("roi")), "correct data.mask"),
        ("make.py", table(2, ""), "not an intact"),
        ("absent.npy", table(2, ""), "no such file"),
    ];
    for (file, request, expected) in cases {
        let message = read(fixture(file), &request).expect_err(expected).to_string();
        assert!(message.contains(file) && message.contains(expected), "{message}");
    }
}

#[test]
fn bad_numbers_and_headers_are_refused() {
    let cases = [
        (reals("1, 2", &[1.0, f64::INFINITY]), image("", "xy"), "infinite at the index [0, 1]"),
        (reals("1, 2", &[1.0, f64::INFINITY]), table(1, ""), "row 1"),
        (reals("1, 5", &[1.0, 2.0, 3.0, 4.0, 0.0]), table(3, ""), "sd in column 5 is 0 but must be positive"),
        (reals("1, 2", &[1.0, f64::NAN]), table(1, ""), "1 are missing"),
        (reals("7000, 7000", &[1.0]), image("", "xy"), "cut short"),
        (reals("4294967296, 4294967296, 2", &[]), image("", "xy"), "over the limit"),
        (npy(&"{".repeat(500), &[]), table(1, ""), "header"),
        (b"\x93NUMPY\x02\x00\xFF\xFF\xFF\xFF".to_vec(), table(1, ""), "header"),
        (b"CDF\x01".to_vec(), table(1, ""), "netCDF 3"),
    ];
    for (bytes, request, expected) in cases {
        let message = read_bytes(&bytes, &request).expect_err(expected);
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn array_files_are_known_by_their_extension() {
    assert!(["a.NPY", "b.c.Mat", "d.hdf5"].iter().all(is_array_file));
    assert!(!["a.csv", "npy", "a.npy.gz"].iter().any(is_array_file));
}

proptest! {
    #![proptest_config(crate::seeded(1500))]

    #[test]
    fn a_damaged_file_gives_an_error_or_finite_observations(
        (file, name) in prop::sample::select(IMAGES.to_vec()),
        place in any::<prop::sample::Index>(),
        byte in any::<Option<u8>>(),
    ) {
        let mut bytes = fs::read(fixture(file)).unwrap();
        let place = place.index(bytes.len());
        match byte {
            Some(byte) => bytes[place] = byte,
            None => bytes.truncate(place),
        }
        if let Ok(table) = read_bytes(&bytes, &image(name, "yx")) {
            prop_assert!(table.values.len() == table.points.len());
            prop_assert!(table.values.iter().all(|value| value.is_finite()));
            // Archives and deflated variables have checksums.
            if ["masked.npz", "v7.mat"].contains(&file) {
                prop_assert_eq!(table, observations(file, &image(name, "yx")));
            }
        }
    }
}

#[test]
#[ignore = "needs DRIFTWELL_EXTERNAL"]
fn external_phantom_is_found_beside_its_settings() {
    let path = PathBuf::from(std::env::var("DRIFTWELL_EXTERNAL").unwrap()).join("phantoms/T.5.1.npz");
    let table = read(path, &image("", "yx")).unwrap();
    assert_eq!(table.values.len() + table.skipped, 60 * 60);
}

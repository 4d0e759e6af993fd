use std::fs;
use std::path::Path;

use proptest::prelude::*;

use super::*;
use crate::Error;

const PROBLEM: &str = "[domain]\nshape = \"box\" # µ\n";

fn theta() -> Vec<f64> {
    (0..24).map(|index| f64::from(index).sqrt()).collect()
}

fn write_sample(path: &Path) -> Result<(), Error> {
    let mut writer = Writer::create(path)?;
    writer.attribute("", "problem", PROBLEM)?;
    writer.attribute("", "trustworthy", 1)?;
    writer.attribute("diagnostics/time", "seconds", 0.5)?;
    writer.labels("posterior", "mode", &["a", "β", "", "d"].map(String::from))?;
    writer.variable("posterior", "theta", &[("chain", 2), ("draw", 3), ("mode", 4)], &theta())?;
    writer.variable("sample_stats", "diverging", &[("chain", 2)], &[true, false])?;
    writer.variable("state", "iteration", &[], &[-7i64])?;
    writer.variable("state", "bytes", &[("byte", 2)], &[0u8, 255])?;
    writer.variable::<f64>("state", "nothing", &[("byte", 2), ("none", 0)], &[])?;
    writer.finish()
}

/// Fails with an error, or with a panic if anything reads back wrongly.
fn read_sample(path: &Path) -> Result<(), Error> {
    let reader = Reader::open(path)?;
    assert_eq!(
        reader.read_slice::<f64>("posterior", "theta", &[1, 1, 2], &[1, 2, 1])?,
        [theta()[18], theta()[22]]
    );
    assert_eq!(reader.text("", "problem")?, PROBLEM);
    assert_eq!((reader.integer("", "trustworthy")?, reader.real("diagnostics/time", "seconds")?), (1, 0.5));
    assert_eq!(reader.read::<f64>("posterior", "theta")?, theta());
    assert_eq!(reader.read::<i64>("posterior", "draw")?, [0, 1, 2]);
    assert_eq!(reader.read::<bool>("sample_stats", "diverging")?, [true, false]);
    assert_eq!(
        (reader.read::<i64>("state", "iteration")?, reader.shape("state", "iteration")?),
        (vec![-7], vec![])
    );
    assert_eq!(reader.read::<u8>("state", "bytes")?, [0, 255]);
    assert_eq!(
        (reader.read::<f64>("state", "nothing")?, reader.shape("state", "nothing")?),
        (vec![], vec![2, 0])
    );
    reader.verify()
}

#[test]
fn everything_reads_back_and_no_temporary_file_remains() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("posterior.h5");
    fs::write(folder.path().join("posterior.h5.partial"), "stale").unwrap();
    write_sample(&path).unwrap();
    drop(Writer::create(&path).unwrap());
    read_sample(&path).unwrap();
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    let reader = Reader::open(&path).unwrap();
    assert!(reader.has("posterior", "theta") && reader.has("", "problem") && reader.has("", "state"));
    assert!(!reader.has("posterior", "noise") && !reader.has("field", "mean"));
    assert!(reader.read::<i64>("posterior", "theta").is_err() && reader.real("", "problem").is_err());
    assert!(reader.read_slice::<u8>("state", "bytes", &[1], &[2]).is_err());
}

#[test]
fn long_text_and_arrays_larger_than_a_piece_read_back() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("posterior.h5");
    let (text, length) = (PROBLEM.repeat(10_000), PIECE_LENGTH + 5);
    let data: Vec<u8> = (0..3 * length).map(|index| (index % 253) as u8).collect();
    let mut writer = Writer::create(&path).unwrap();
    for (name, text) in [("problem", "replaced"), ("problem", &text), ("empty", "")] {
        writer.attribute("", name, text).unwrap();
    }
    writer.variable("", "wide", &[("few", 3), ("many", length)], &data).unwrap();
    writer.variable("", "tall", &[("many", length), ("few", 3)], &data).unwrap();
    writer.finish().unwrap();
    let reader = Reader::open(&path).unwrap();
    assert!(reader.text("", "problem").unwrap() == text && reader.text("", "empty").unwrap().is_empty());
    assert!(reader.read::<u8>("", "wide").unwrap() == data);
}

#[test]
fn a_wrongly_written_file_never_replaces_the_old_one() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("posterior.h5");
    write_sample(&path).unwrap();
    for starts in [&[0][..], &[0, 0]] {
        let mut writer = Writer::create(&path).unwrap();
        writer.declare::<f64>("g", "v", &[("n", 2)]).unwrap();
        assert!(writer.declare::<f64>("g", "w", &[("n", 3)]).is_err());
        assert!(writer.write_slice("g", "v", &[0], &[1], &[1i64]).is_err());
        starts.iter().for_each(|&start| writer.write_slice("g", "v", &[start], &[1], &[1.0]).unwrap());
        assert!(!writer.finish().unwrap_err().is_bad_input());
    }
    read_sample(&path).unwrap();
}

#[test]
fn damage_gives_an_error_or_the_right_values() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("posterior.h5");
    write_sample(&path).unwrap();
    let intact = fs::read(&path).unwrap();
    let places = [&theta()[18].to_le_bytes()[..], b"domain", "β".as_bytes()];
    let vital = places.map(|bytes| memchr::memmem::find(&intact, bytes).unwrap());
    for place in (0..intact.len()).step_by(23).chain(vital) {
        let mut bytes = intact.clone();
        bytes[place] ^= 0x10;
        fs::write(&path, bytes).unwrap();
        match read_sample(&path) {
            Ok(()) => assert!(!vital.contains(&place)),
            Err(error) => assert!(error.is_bad_input()),
        }
    }
    for length in [0, 100, intact.len() / 2] {
        fs::write(&path, &intact[..length]).unwrap();
        assert!(read_sample(&path).is_err());
    }
}

proptest! {
    #![proptest_config(crate::seeded(20))]

    #[test]
    fn pieces_may_come_in_any_order(tiles in Just((0..6usize).collect::<Vec<_>>()).prop_shuffle()) {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("posterior.h5");
        let mut writer = Writer::create(&path).unwrap();
        writer.declare::<i64>("g", "v", &[("row", 4), ("column", 6)]).unwrap();
        for tile in tiles {
            let start = [tile / 3 * 2, tile % 3 * 2];
            let data = [0, 1, 6, 7].map(|offset| (start[0] * 6 + start[1] + offset) as i64);
            writer.write_slice("g", "v", &start, &[2, 2], &data).unwrap();
        }
        writer.finish().unwrap();
        prop_assert!(Reader::open(&path).unwrap().read::<i64>("g", "v").unwrap().into_iter().eq(0..24));
    }
}

use proptest::prelude::*;

use super::*;

fn payloads(journal: &Journal) -> Vec<Vec<u8>> {
    journal.records().iter().map(|record| journal.read(record).unwrap()).collect()
}

fn write(path: &Path, payloads: &[Vec<u8>]) -> Vec<Record> {
    let mut journal = Journal::create(path).unwrap();
    payloads.iter().map(|payload| journal.append(7, payload).unwrap()).collect()
}

#[test]
fn one_writer_at_a_time_and_any_number_of_readers() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("run.journal");
    let mut writer = Journal::create(&path).unwrap();
    let long: Vec<u8> = (0..700_000).map(|index| (index % 251) as u8).collect();
    let record = writer.append(3, &long).unwrap();
    writer.sync().unwrap();
    assert!(Journal::create(&path).unwrap_err().to_string().contains("exists already"));
    assert!(Journal::open(&path).unwrap_err().to_string().contains("another run"));
    let mut reader = Journal::read_only(&path).unwrap();
    assert_eq!(reader.records(), [record]);
    std::thread::scope(|scope| {
        for offset in [0, 1000, 699_990] {
            let (reader, long) = (&reader, &long);
            scope.spawn(move || {
                let mut part = [0; 10];
                reader.read_part(&record, offset as u64, &mut part).unwrap();
                assert_eq!(part, long[offset..][..10]);
            });
        }
    });
    assert!(reader.read_part(&record, 699_991, &mut [0; 10]).is_err());
    assert!(!reader.append(0, b"").unwrap_err().is_bad_input());
    writer.remove().unwrap();
    assert!(!path.exists());
}

#[test]
fn other_files_are_left_alone() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("run.journal");
    for (content, expected) in
        [("notes", "not a Driftwell"), ("driftwell journal\n\x02\0", "another version")]
    {
        fs::write(&path, content).unwrap();
        assert!(Journal::open(&path).unwrap_err().to_string().contains(expected));
        assert_eq!(fs::read_to_string(&path).unwrap(), content);
    }
}

#[test]
fn a_torn_payload_that_holds_a_journal_is_only_a_torn_tail() {
    let folder = tempfile::tempdir().unwrap();
    let (inner, outer) = (folder.path().join("inner"), folder.path().join("outer"));
    write(&inner, &[vec![1], vec![2]]);
    write(&outer, &[vec![3], fs::read(inner).unwrap()]);
    let bytes = fs::read(&outer).unwrap();
    fs::write(&outer, &bytes[..bytes.len() - 1]).unwrap();
    assert_eq!(payloads(&Journal::open(&outer).unwrap()), [[3]]);
}

proptest! {
    #![proptest_config(crate::seeded(100))]

    #[test]
    fn a_cut_anywhere_keeps_the_whole_records_before_it(
        written in prop::collection::vec(prop::collection::vec(any::<u8>(), 0..30), 0..4),
        cut in any::<prop::sample::Index>(),
    ) {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("run.journal");
        let records = write(&path, &written);
        let mut bytes = fs::read(&path).unwrap();
        bytes.truncate(cut.index(bytes.len() + 1));
        fs::write(&path, &bytes).unwrap();
        let whole = records.iter().filter(|record| record.start + record.length <= bytes.len() as u64).count();
        prop_assert_eq!(payloads(&Journal::read_only(&path).unwrap()), &written[..whole]);
        prop_assert_eq!(fs::read(&path).unwrap(), bytes);
        Journal::open(&path).unwrap().append(1, &[9]).unwrap();
        prop_assert_eq!(payloads(&Journal::open(&path).unwrap()), [&written[..whole], &[vec![9]]].concat());
    }

    #[test]
    fn damage_before_the_last_record_is_an_error_that_changes_nothing(
        written in prop::collection::vec(prop::collection::vec(any::<u8>(), 0..30), 2..5),
        place in any::<prop::sample::Index>(),
        flip in 1..=255u8,
    ) {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("run.journal");
        let records = write(&path, &written);
        let mut bytes = fs::read(&path).unwrap();
        bytes[place.index(layout::end_of(&records[..records.len() - 1]) as usize)] ^= flip;
        fs::write(&path, &bytes).unwrap();
        prop_assert!(Journal::open(&path).unwrap_err().is_bad_input());
        prop_assert!(Journal::read_only(&path).is_err());
        prop_assert_eq!(fs::read(&path).unwrap(), bytes);
    }
}

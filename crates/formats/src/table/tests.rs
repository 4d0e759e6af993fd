use proptest::prelude::*;

use super::*;

fn request(dimension: usize, values: bool, columns: &[(&str, Column)]) -> Request {
    let columns = columns.iter().map(|(role, column)| (role.to_string(), column.clone())).collect();
    Request { dimension, values, series: false, columns }
}

fn read_as(text: impl AsRef<[u8]>, request: &Request) -> Result<Table, String> {
    parse(&mut text.as_ref(), request).map_err(|fault| fault.in_file(Path::new("data.csv")).to_string())
}

fn observations(text: impl AsRef<[u8]>) -> Result<Table, String> {
    read_as(text, &request(2, true, &[]))
}

#[test]
fn every_way_of_saving_gives_the_same_table() {
    let utf16 =
        "\u{FEFF}x\ty\tvalue\r\n0.5\t1\t-2.5\r\n0.25\t2\t1500\r\n".encode_utf16().flat_map(u16::to_le_bytes);
    let utf16: Vec<u8> = utf16.collect();
    let texts: &[&[u8]] = &[
        &utf16,
        b"x,y,value\n0.5,1,-2.5\n0.25,2,1500",
        b"\xEF\xBB\xBFX,Y,Value\r0.5,1,-2.5\r0.25,2,1500\r",
        b"sep=;\nx;y;u;;\n0,5;1;-2,5;;\n;;;;\n\n0,25;2;1.500,0;;\n",
        b"x,y,value\n\"0,5\",1,\"-2,5\"\n\"0,25\",2,1500\n",
        b"x,y,value\n0.5,1,-2.5\n0.25,2,\"1,500.0\"\n",
        b"\"x\", \"y\", \"value\"\n \"0.5\", 1, -2.5\n0.25, 2, 1.5D+03\n",
        b"  x (mm)   y [mm]\tvalue\n 0.5  1\t-2.5 # first\n  \n 0.25 2 1500 \n",
        b"x (\xB5m),y (\xB5m),value,caf\xE9\n0.5,1,-2.5,\xE9\n0.25,2,1500,\n",
        b"x_mm,y in mm,Observation\n0.5,1,-2.5\n0.25,2,1500\n",
        b"x,y,value\n-,-,-\n0.5,1,-2.5\n0.25,2,1500\n",
        b"x,y,value\nmm,mm,1/cm\n0.5,1,-2.5\n0.25,2,1500\n",
        b",value,note,y,x,z\n0,-2.5,\"two\nlines\",1,0.5,3\n1,1500,\"a,b\",2,0.25,3\n",
        b"x y value of run 3\nDate,2024,1\n\"open\n\nx,y,value\n0.5,1,-2.5\n# a,\"b\n0.25,2,1500\n",
        b"# made today\n# value y x\n-2.5,1,0.5\n1500,2,0.25\n",
        b"# columns: y, x, value\n1 0.5 -2.5\n2 0.25 1500\n",
        b"# x and y and the value are in SI units\n0.5 1 -2.5\n0.25 2 1500\n",
        b"A title\n0,5;1;-2,5\n0,25;2;1500\n",
        b"0,5 1 -2,5\n0,25 2 1500\n",
        b"\"x\" \"y\" \"value\"\n\"1\" 0.5 1 -2.5\n\"2\" 0.25 2 1500\n",
        b"x,y,value\n0.5,1,-2.5\nx,y,value\n0.25,2,1500\n",
        "x|y|value\n.5|+1|−2.5\n0.25|2.|1\u{A0}500\n".as_bytes(),
    ];
    for text in texts {
        let shown = String::from_utf8_lossy(text);
        let table = observations(text).unwrap_or_else(|message| panic!("{shown}\n{message}"));
        assert_eq!(table.points, [[0.5, 1.0, 0.0], [0.25, 2.0, 0.0]], "{shown}");
        assert_eq!((table.values, table.sds, table.skipped), (vec![-2.5, 1500.0], None, 0), "{shown}");
    }
}

#[test]
fn what_is_ambiguous_or_wrong_is_refused_with_its_line() {
    let cases = [
        ("x;y;value\n1;2;3\n1;2;1,234\n", "line 3: in \"1,234\""),
        ("x;y;value\n1;2;1.234\n", "line 2: in \"1.234\""),
        ("x,y,value\n0.5,2,\"1,234\"\n", "line 2: \"1,234\" here and \"0.5\""),
        ("x;y;value\n0,5;2;3\n1;2;1.234\n", "line 3: \"1.234\" here and \"0,5\""),
        ("x,y,value,Value\n1,2,3,4\n", "line 1: columns 3"),
        ("x,y,z,value\n1,2,0,4\n1,2,1,4\n", "line 3: column \"z\" varies"),
        ("x (mm),y (cm),value\n1,2,3\n", "line 1: x is in \"mm\" but y is in \"cm\""),
        ("x,y,value\nmm,m,V\n1,2,3\n", "x is in \"mm\" but y is in \"m\""),
        ("x,y,value,sd (%)\n1,2,3,4\n", "sd is in \"%\""),
        ("x,y,value\r\n\r\n1,2\r\n", "line 3: the row has 2"),
        ("x,y,value\r1,2,3\r1,2,3,5\r", "line 3: the row has 4"),
        ("x\ty\tvalue\n1\t2\t3\n1\t2\t\t3\n", "line 3: the row has 4"),
        ("x,y,value\n1,2,1e999\n", "line 2: \"1e999\" in column \"value\" is infinite"),
        ("x,y,value,sd\n1,2,3,0\n", "line 2: the sd in column \"sd\" is 0"),
        ("x,y,value\n#DIV/0!,2,3\n", "line 2: \"#DIV/0!\""),
        ("x,y,value\n1mm,2mm,3V\n1,2,3\n", "line 2: \"1mm\""),
        ("x,y,value,note\n1,2,3,\"a\n1,2,3,b\"\n", "line 2: a quotation mark"),
        ("O.5,1,2\n1,2,3\n", "line 1: \"O.5\""),
        ("1,2,3,4\n", "line 1: the table has no header and 4"),
        (",0,1,2\n0,0.5,0.5,1.5\n", "pandas"),
        ("x,y,depth\n1,2,3\n", "line 1: there is no column for value"),
        ("# y x depth\n1 2 3\n", "line 1: there is no column for value"),
        ("x,y,value\n1,2,NA\n", "all 1 rows"),
        ("x,y,value\n", "no rows"),
        ("", "no rows"),
        ("PK\x03\x04\0\0", "not a text table"),
    ];
    for (text, expected) in cases {
        let message = observations(text).expect_err(text);
        assert!(message.starts_with("data.csv") && message.contains(expected), "{text}\n{message}");
    }
}

#[test]
fn a_later_number_settles_the_decimal_mark() {
    assert_eq!(observations("x;y;value\n1;2;1,234\n1;2;0,5\n").unwrap().values, [1.234, 0.5]);
}

#[test]
fn missing_values_skip_observations_and_stop_points() {
    let text = "x,y,value,sigma\n1,2,,1\n\n#N/A,2,3,1\n1,2,3,0.5\n1,2,NaN,1\n1,2,3,null\n";
    let table = observations(text).unwrap();
    assert_eq!((table.lines, table.skipped, table.sds), (vec![5], 4, Some(vec![0.5])));
    assert!(
        read_as(text, &request(2, false, &[])).unwrap_err().contains("line 4: column \"x\" has no number")
    );
    let points = read_as("x,value,sd\n0.5,oops,-1\n", &request(1, false, &[])).unwrap();
    assert_eq!((points.points, points.values), (vec![[0.5, 0.0, 0.0]], vec![]));
    assert_eq!(points.notes, ["ignored columns: \"value\", \"sd\""]);
}

#[test]
fn chosen_columns_override_the_headings() {
    let name = |name: &str| Column::Name(name.into());
    let chosen = request(2, true, &[("x", name("east")), ("y", Column::Position(1)), ("value", name("z"))]);
    let table = read_as("north,East (km),z,value\n1,2,3,4\n5,6,7,8\n", &chosen).unwrap();
    assert_eq!((table.points[1], table.values[1]), ([6.0, 5.0, 0.0], 7.0));
    let table = read_as("1,2,3,4\n", &request(2, true, &[("sd", Column::Position(1))])).unwrap();
    assert_eq!((table.points[0], table.values[0], table.sds), ([2.0, 3.0, 0.0], 4.0, Some(vec![1.0])));
    let table = read_as("x,y,value\n1,2,3\n1,5,3\n", &request(1, true, &[("x", name("x"))])).unwrap();
    assert_eq!(table.points, [[1.0, 0.0, 0.0]; 2]);
    for wrong in [("w", name("x")), ("z", name("x")), ("x", Column::Position(0)), ("x", Column::Position(9))]
    {
        assert!(
            read_as("x,y,value\n1,2,3\n", &request(2, true, &[wrong])).unwrap_err().contains("data.columns")
        );
    }
}

#[test]
fn head_and_rate_are_the_value_only_if_nothing_else_is() {
    for text in [
        "x,y,Head (m)\n1,2,3\n",
        "# y x rate\n2 1 3\n",
        "x,y,head,rate,obs\n1,2,8,9,3\n",
        "# hydraulic head data\n1 2 3\n",
        "x,y,value\nx,y,head\n1,2,3\n",
    ] {
        let table = observations(text).expect(text);
        assert_eq!((table.points, table.values), (vec![[1.0, 2.0, 0.0]], vec![3.0]), "{text}");
    }
    assert!(observations("x,y,head,rate\n1,2,3,4\n").unwrap_err().contains("could both be value"));
}

#[test]
fn a_series_has_lights_and_wavelengths() {
    let series = |columns| Request { series: true, ..request(1, true, columns) };
    let rows = "\n0.5,7,2,850\n0.5,8,NA,850\n0.5,9,1.0,750.5\n";
    let chosen = [("light", Column::Position(3)), ("wavelength", Column::Position(4))];
    for (header, columns) in [
        ("x,value,light,wavelength", &[][..]),
        ("x,value,Source,Lambda (nm)", &[]),
        ("x,value,illumination,wavelength_nm", &[]),
        ("", &chosen),
    ] {
        let table = read_as(format!("{header}{rows}"), &series(columns)).unwrap();
        assert_eq!((table.values, table.skipped), (vec![7.0, 9.0], 1), "{header}");
        assert_eq!(
            (table.lights, table.wavelengths),
            (Some(vec![1, 0]), Some(vec![850.0, 750.5])),
            "{header}"
        );
    }
    let table = read_as(format!("x,value,light,wavelength{rows}"), &request(1, true, &chosen)).unwrap();
    assert_eq!((table.values.len(), table.lights, table.wavelengths), (3, None, None));
    for (row, mend) in
        [("0,750", "counted from 1"), ("1.5,750", "whole"), ("1e10,750", "whole"), ("1,0", "positive")]
    {
        let message = read_as(format!("x,value,light,lambda\n1,2,{row}"), &series(&[])).unwrap_err();
        assert!(message.contains("line 2") && message.contains(mend), "{message}");
    }
}

fn spectra_of(text: &str) -> Result<Spectra, String> {
    spectra::parse(&mut text.as_bytes()).map_err(|fault| fault.in_file(Path::new("data.csv")).to_string())
}

#[test]
fn every_way_of_saving_gives_the_same_spectra() {
    for text in [
        "wavelength,HbO2,Hb\n750,0.5,1400\n850,1.25,690\n",
        "Blood, by wavelength, in water\n\nnm,HbO2,Hb\n850,1.25,690\n# a remark\n750,0.5,1400\n",
        "lambda\tHbO2\tHb\nnm\tcm-1/M\tcm-1/M\n750\t0.5\t1400\n850\t1.25\t690\n",
        "Wellenlänge;HbO2;Hb;;\r\n[nm];1/cm;L/(mol cm);;\r\n750;0,5;1.400,0;;\r\n850;1,25;690;;\r\n",
        "λ/nm,HbO2/cm-1,Hb / cm^-1\n750,0.5,1400\n850,1.25,690\n",
        "lambda (nm)  HbO2 (1/cm)  Hb [1/cm]\n-----  ----  ----\n750 0.5 1400\n850 1.25 690\n",
        "# made in May\n# wavelength HbO2 Hb\n# nm 1/cm 1/cm\n750,0.5,1400\n850,1.25,690\n",
        ",HbO2_cm-1,Hb per cm,origin,Wavelength\n0,0.5,1400,a,750\n1,1.25,690,b,850\n",
        ",HbO2,Hb\n750,0.5,1400\n,HbO2,Hb\n750,0.5,1400\n850,1.25,690\n",
    ] {
        let Spectra { wavelengths, names, columns, .. } = spectra_of(text).expect(text);
        assert_eq!((wavelengths, names), (vec![750.0, 850.0], vec!["HbO2".into(), "Hb".into()]), "{text}");
        assert_eq!(columns, [[0.5, 1.25], [1400.0, 690.0]], "{text}");
    }
}

#[test]
fn spectra_keep_their_gaps_and_note_what_was_assumed() {
    let spectra = spectra_of("L,cytochrome c (1/cm),fat,by\n750,1,,me\n,2,2,me\n850,3,4,me\n").unwrap();
    assert_eq!(spectra.names, ["cytochrome c", "fat"]);
    assert_eq!(format!("{:?}", spectra.columns), "[[1.0, 3.0], [NaN, 4.0]]");
    let notes = [
        "ignored columns: \"by\"",
        "units stated, and not converted: \"cytochrome c\" in \"1/cm\"",
        "the first column, \"L\", was taken as the wavelength",
        "1 row(s) without a wavelength were skipped",
    ];
    assert_eq!(spectra.notes, notes);
}

#[test]
fn doubtful_spectra_are_refused_with_their_line() {
    for (text, expected) in [
        ("750,1,2\n850,1,2\n", "line 1: no header"),
        ("nm,1/cm,1/cm\n750,1,2\n", "line 2: no header"),
        ("nm,Hb\n750,1\n850,1\n750,2\n", "line 4: the wavelength 750 has other values on line 2"),
        ("nm,Hb (a),Hb (b)\n750,1,2\n", "line 1: two columns are named \"Hb\""),
        ("lambda,wavelength,Hb\n750,750,2\n", "line 1: columns 1 and 2"),
        ("nm,Hb\n-750,1\n", "line 2: the wavelength in column \"nm\" is -750"),
        ("nm,Hb\n750,1\n850,l\n", "line 3: \"l\" in column \"Hb\""),
        ("nm;Hb\n750;1,405\n", "line 2: in \"1,405\""),
        ("wavelength\n750\n", "line 1: no column"),
        ("", "no rows"),
    ] {
        let message = spectra_of(text).expect_err(text);
        assert!(message.contains(expected), "{text}\n{message}");
    }
}

#[test]
fn rows_beyond_the_preview_keep_their_line_numbers() {
    let text = format!("x,y,value\r\n{}", "0.125,2,3\r\n\r\n".repeat(20_000));
    assert!(observations(text).unwrap().lines.into_iter().eq((1..=20_000).map(|row| 2 * row)));
}

proptest! {
    #![proptest_config(crate::seeded(300))]

    #[test]
    fn frames_keep_numbers_and_words_under_any_separator(
        rows in prop::collection::vec((-1000..1000i32, prop::sample::select(vec!["clay", "fine sand", "Loam 2"])), 1..9),
        separator in prop::sample::select(vec![",", ";", "\t"]),
    ) {
        let lines: String = rows.iter().map(|(number, word)| format!("{word}{separator}{number}\n")).collect();
        let frame = frame::parse(&mut format!("soil type{separator}depth\n{lines}").as_bytes(), "").ok().unwrap();
        let [words, numbers] = &frame.columns[..] else { panic!() };
        for (row, (number, word)) in rows.into_iter().enumerate() {
            prop_assert_eq!((numbers.values[row], &*words.levels[words.values[row] as usize]), (f64::from(number), word));
        }
    }

    #[test]
    fn written_numbers_read_back_exactly(
        rows in prop::collection::vec(prop::array::uniform3(any::<f64>()), 1..9),
        separator in prop::sample::select(vec![",", ";", "\t", "  "]),
        decimal in prop::sample::select(vec![".", ","]),
    ) {
        let mut text = Vec::new();
        write(&mut text, &["x", "y", "value"], rows.iter().map(|row| row.to_vec())).unwrap();
        let text = String::from_utf8(text).unwrap().replace(',', separator);
        let table = observations(if separator == "," { text } else { text.replace('.', decimal) }).unwrap();
        let read = table.points.iter().zip(table.values).map(|(point, value)| [point[0], point[1], value]);
        prop_assert_eq!(read.collect::<Vec<_>>(), rows);
    }

    #[test]
    fn any_text_gives_consistent_spectra_or_an_error(
        text in "(nm,a,b\n|# lambda a\n|sep=.\n)?(1,2,3\n|[0-9]|[,;\t \n\r\"#()_/é.a-]|NA){0,40}",
    ) {
        if let Ok(Spectra { wavelengths, names, columns, .. }) = spectra_of(&text) {
            prop_assert!(wavelengths.is_sorted_by(|one, other| one < other) && names.len() == columns.len());
            prop_assert!(columns.iter().all(|column| column.len() == wavelengths.len()));
        }
    }

    #[test]
    fn any_text_gives_a_consistent_table_or_an_error(
        text in "(x,y,value\n|# x y u\n|sep=.\n)?(1,2,3\n|[0-9]|[,;\t \n\r\"#(e.−xyu-]|NA){0,40}",
    ) {
        match observations(&text) {
            Ok(table) => {
                prop_assert!(table.values.len() == table.points.len() && table.lines.is_sorted());
                prop_assert!(table.values.iter().all(|value| value.is_finite()));
            }
            Err(message) => prop_assert!(message.starts_with("data.csv")),
        }
    }
}

use std::collections::BTreeSet;
use std::path::PathBuf;

use proptest::prelude::*;

use super::*;

const SQUARES: [&str; 13] = [
    "22.msh",
    "22-binary.msh",
    "22-parametric.msh",
    "40.msh",
    "41.msh",
    "41-binary.msh",
    "41-partitioned.msh",
    "text.vtk",
    "binary.vtk",
    "51.vtk",
    "zlib.vtu",
    "base64.vtu",
    "text.vtu",
];

const TRIANGLE: &str = "$MeshFormat\n2.2 0 8\n$EndMeshFormat\n$Nodes\n3\n9 0 0 0\n4 1 0 0\n70 0 1 0\n$EndNodes\n\
                        $Elements\n1\n1 2 2 5 1 70 9 4\n$EndElements\n";

fn fixture(name: &str) -> Vec<u8> {
    fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("src/mesh/fixtures").join(name)).unwrap()
}

fn refusal(bytes: impl AsRef<[u8]>) -> String {
    parse(bytes.as_ref(), Path::new("mesh")).unwrap_err().to_string()
}

/// The length or area of a group in the plane.
fn measure(mesh: &MeshFile, dimension: usize, name: &str) -> f64 {
    let group =
        mesh.groups.iter().position(|group| *group == Group { name: name.into(), dimension }).unwrap();
    let sizes = mesh.cells().filter(|cell| cell.groups.contains(&group)).map(|cell| {
        let point = |corner: usize| mesh.points[cell.nodes[corner] as usize];
        let edge = |corner: usize| [0, 1].map(|axis| point(corner)[axis] - point(0)[axis]);
        match dimension {
            1 => edge(1)[0].hypot(edge(1)[1]),
            _ => (edge(1)[0] * edge(2)[1] - edge(1)[1] * edge(2)[0]) / 2.0,
        }
    });
    sizes.sum()
}

fn assert_is_the_triangle(bytes: &[u8]) {
    let mesh = parse_any_format(bytes).unwrap();
    assert_eq!(mesh.points, [[0.0, 0.0, 0.0], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0]]);
    assert_eq!(mesh.cells().collect::<Vec<_>>(), [Cell { dimension: 2, nodes: &[2, 0, 1], groups: &[0] }]);
    assert_eq!(mesh.groups, [Group { name: "5".into(), dimension: 2 }]);
}

#[test]
fn every_format_gives_the_unit_square_and_its_groups() {
    for name in SQUARES {
        let mesh = parse_any_format(&fixture(&format!("square-{name}"))).expect(name);
        let expected = match name.ends_with("msh") {
            true => vec![(2, "tissue", 1.0), (1, "outer wall", 4.0), (1, "7", 1.0)],
            false => vec![(2, "1", 1.0), (1, "1", 4.0)],
        };
        for (dimension, group, size) in expected {
            assert!((measure(&mesh, dimension, group) - size).abs() < 1e-12, "{name}: {group}");
        }
    }
}

#[test]
fn quadratic_solids_come_in_the_order_of_vtk() {
    // For each node after the corners, the corners whose centre it is.
    let centres = |node_count| match node_count {
        10 => "01 12 20 03 13 23",
        13 | 14 => "01 12 23 30 04 14 24 34 0123",
        15 | 18 => "01 12 20 34 45 53 03 14 25 0143 1254 2035",
        _ => "01 12 23 30 45 56 67 74 04 15 26 37 0374 1265 0154 3267 0123 4567 01234567",
    };
    let mut seen = BTreeSet::new();
    for name in ["solids-complete.msh", "solids-incomplete.msh"] {
        let mesh = parse_any_format(&fixture(name)).unwrap();
        for cell in mesh.cells() {
            let centres = centres(cell.nodes.len());
            let corner_count = usize::from(centres.bytes().max().unwrap() - b'0') + 1;
            for (&node, corners) in cell.nodes[corner_count..].iter().zip(centres.split(' ')) {
                for axis in 0..3 {
                    let corner =
                        |digit: u8| mesh.points[cell.nodes[usize::from(digit - b'0')] as usize][axis];
                    let centre = corners.bytes().map(corner).sum::<f64>() / corners.len() as f64;
                    assert!((mesh.points[node as usize][axis] - centre).abs() < 1e-9, "{cell:?} {corners}");
                }
            }
            seen.insert(cell.nodes.len());
        }
    }
    assert_eq!(Vec::from_iter(seen), [10, 13, 14, 15, 18, 20, 27]);
}

#[test]
fn spelling_and_comments_do_not_change_a_mesh() {
    let changes = [
        ("\n", " \r\n"),
        ("2.2", "2"),
        ("2.2", "2.200000"),
        ("$MeshFormat", "\u{FEFF}$Comments\n$Nodes\n$EndComments\n$MeshFormat"),
        ("$Nodes\n", "a remark\n$Other\n1\n$EndOther\n$Nodes\n# three\n"),
    ];
    for (old, new) in changes {
        assert_is_the_triangle(TRIANGLE.replace(old, new).as_bytes());
    }
}

#[test]
fn binary_gmsh_may_have_either_byte_order_and_size() {
    let template = "$MeshFormat\n4.1~1~W\n i1 \n$EndMeshFormat\n$Entities\n s0 s0 s1 s0 i1 r0 r0 r0 r1 r1 r0 s1 i5 s0 \
                    \n$EndEntities\n$Nodes\n s1 s3 s4 s70 i2 i1 i0 s3 s9 s4 s70 r0 r0 r0 r1 r0 r0 r0 r1 r0 \
                    \n$EndNodes\n$Elements\n s1 s1 s1 s1 i2 i1 i2 s1 s1 s70 s9 s4 \n$EndElements\n";
    for (big_endian, width) in [(false, 4), (false, 8), (true, 4), (true, 8)] {
        let bytes = template.split(' ').flat_map(|word| {
            let mut bytes = match (&word[..1], word[1..].parse::<u64>()) {
                ("i", Ok(number)) => number.to_le_bytes()[..4].to_vec(),
                ("s", Ok(number)) => number.to_le_bytes()[..width].to_vec(),
                ("r", Ok(number)) => (number as f64).to_le_bytes().to_vec(),
                _ => return word.replace('~', " ").replace('W', &width.to_string()).into_bytes(),
            };
            if big_endian {
                bytes.reverse();
            }
            bytes
        });
        assert_is_the_triangle(&bytes.collect::<Vec<u8>>());
    }
}

#[test]
fn vtu_arrays_may_be_appended_raw() {
    let points = [0f32, 0., 0., 1., 0., 0., 0., 1., 0.].map(f32::to_be_bytes).concat();
    let markup = r#"<VTKFile type="UnstructuredGrid" byte_order="BigEndian"><UnstructuredGrid>
        <Piece NumberOfPoints="3" NumberOfCells="1">
        <Points><DataArray type="Float32" format="appended" offset="0"/></Points><Cells>
        <DataArray Name="connectivity" type="UInt8" format="appended" offset="40"/>
        <DataArray Name="offsets" type="Int64" format="ascii">3</DataArray>
        <DataArray Name="types" type="UInt8" format="binary">AAAAAQ==BQ==</DataArray></Cells>
        <CellData><DataArray Name="material" type="UInt8" format="binary">AAAAAQU=</DataArray></CellData>
        </Piece></UnstructuredGrid><AppendedData encoding="raw">_"#;
    assert_is_the_triangle(&[markup.as_bytes(), &[0, 0, 0, 36], &points, &[0, 0, 0, 3, 2, 0, 1]].concat());
}

#[test]
fn legacy_vtk_passes_over_arrays_that_are_not_groups() {
    let text = "# vtk DataFile Version 4.2\n\nASCII\nDATASET UNSTRUCTURED_GRID\nFIELD FieldData 1\nTIME 1 1 double\n0\n\
                POINTS 3 float\n0 0 0 1 0 0 0 1 0\nMETADATA\nINFORMATION 0\n\nCELLS 1 4\n3 2 0 1\nCELL_TYPES 1\n5\n\
                CELL_DATA 1\nVECTORS flow double\n1 nan 3\nSCALARS material unsigned_short\nLOOKUP_TABLE default\n5\n\
                POINT_DATA 3\nSCALARS CellEntityIds int 1\nLOOKUP_TABLE default\n1 2 3\n";
    assert_is_the_triangle(text.as_bytes());
    assert_is_the_triangle(text.replace('\n', "\r\n").as_bytes());
    let named = "FIELD f 2\n#wind 3 1 int\n1 2 3\nMETADATA\nCOMPONENT_NAMES\nA\n\nC\n\nmaterial 3 1 int\n1 7 9\nVECTORS flow";
    assert_is_the_triangle(text.replace("VECTORS flow", named).as_bytes());
    let colours = text.replace(
        "SCALARS material unsigned_short\nLOOKUP_TABLE default\n5",
        "COLOR_SCALARS material 1\n0.0196078",
    );
    assert_is_the_triangle(colours.as_bytes());
    assert!(refusal(text.replace("3 2 0 1", "3 2 0 x")).contains("line 14: expected a number"));
}

#[test]
fn bad_files_are_refused_with_the_place_or_the_name() {
    let changes = [
        ("1 2 2 5", "1 21 2 5", "line 12: element type 21 is a triangle of order 3"),
        ("70 9 4", "70 9 5", "line 12: a cell uses node 5"),
        ("4 1 0 0", "9 1 0 0", "line 7: node 9 is defined twice"),
        ("4 1 0 0", "4 nan 0 0", "line 7: a node lies at"),
        ("\n3\n", "\n99999999999999\n", "line 9: expected a whole number"),
        ("2.2", "3", "line 2: Gmsh format 3"),
        ("1\n1 2 2 5 1 70 9 4", "0", "no cells"),
    ];
    for (old, new, expected) in changes {
        let message = refusal(TRIANGLE.replace(old, new));
        assert!(message.contains(expected), "{message}");
    }
    assert!(refusal("(0 \"GAMBIT to Fluent File\")\n(2 2)").contains("Fluent"));
    assert!(refusal("<VTKFile type=\"PolyData\"/>").contains("PolyData"));
}

proptest! {
    #![proptest_config(crate::seeded(3000))]

    #[test]
    fn a_damaged_file_gives_an_error_or_indices_in_range(
        name in prop::sample::select(SQUARES.to_vec()),
        place in any::<prop::sample::Index>(),
        patch in prop::sample::select(vec![&b"9"[..], b"-1", b"4000000000", b"\xFF\xFF\xFF\xFF", b"\0", b" ", b""]),
    ) {
        let mut bytes = fixture(&format!("square-{name}"));
        let place = place.index(bytes.len());
        let end = if patch.is_empty() { bytes.len() } else { bytes.len().min(place + patch.len()) };
        bytes.splice(place..end, patch.iter().copied());
        if let Ok(mesh) = parse_any_format(&bytes) {
            for cell in mesh.cells() {
                prop_assert!(cell.nodes.iter().all(|&node| (node as usize) < mesh.points.len()));
                prop_assert!(cell.groups.iter().all(|&group| mesh.groups[group].dimension == cell.dimension));
            }
        }
    }
}

#[test]
#[ignore = "needs DRIFTWELL_EXTERNAL"]
fn external_meshes_give_their_cell_and_corner_counts() {
    let folder = PathBuf::from(std::env::var("DRIFTWELL_EXTERNAL").unwrap()).join("meshes");
    for row in fs::read_to_string(folder.join("index.csv")).unwrap().lines().skip(1) {
        let fields: Vec<&str> = row.split(',').collect();
        let mesh = read(folder.join(fields[0])).unwrap();
        let corner_count = match fields[6].trim_end_matches(char::is_numeric) {
            "triangle" => 3,
            "hexahedron" => 8,
            _ => 4,
        };
        let dimension = mesh.cells().map(|cell| cell.dimension).max().unwrap();
        let cells: Vec<Cell> = mesh.cells().filter(|cell| cell.dimension == dimension).collect();
        let corners: BTreeSet<u32> =
            cells.iter().flat_map(|cell| &cell.nodes[..corner_count]).copied().collect();
        assert_eq!(
            [dimension, cells.len(), corners.len()].map(|count| count.to_string()),
            fields[7..10],
            "{row}"
        );
    }
}

use std::path::{Path, PathBuf};

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::keys::SECTIONS;
use crate::*;

pub(crate) const SMALL: &str = r#"[domain]
shape = "box"
size = [1, 2.5]
cells = 16.0
[model]
kind = "Schrödinger"
boundary = "1 + x/2"
"#;

const FULL: &str = r#"
domain = { shape = "polygon", vertices = [[0, 0], [4, 0], [0, 4]], holes = [[[1, 1], [2, 1], [1, 2]]], refine = 1 }
model = { kind = "schroedinger", boundary = { "outer wall" = "2*pi", hole = 1e-7 } }
prior = { blocks = [8, 4], link = "SoftPlus", background = "1 + y", scale = "theory" }
data = { file = "table.csv", noise = "unknown", noise_guess = 0.1, columns = { x = "east", value = 3 } }
checks.mesh = false
output.probes = 'points\probes.csv'
[sampler]
method = "ULA"
draws = 1e3
chains = 0x10
seed = 18446744073709551615
step = 0.25
scheme = "euler"
thin = 2
max_gradients = 1_000_000
descent = "plain"
proxy.radius = 4
[[functional]]
name = "contrast_1"
region = "x < 1"
minus = 7
threshold = -1
[[functional]]
name = "whole"
"#;

pub(crate) const DARCY: &str = r#"[domain]
mesh = "aquifer.msh"
[model]
kind = "darcy"
source = { field = "x/2" }
boundary = { "river bank" = 10, east = "Unknown" }
flux.north = 0.1
boundary_modes = 4
boundary_scale = 2.5
wells = [{ at = [0.5, 1], rate = -2 }, { rate = 1, at = [1, 0] }]
"#;

pub(crate) const LIGHT: &str = r#"domain = { shape = "disk", radius = 10 }
units = { length = "mm", coefficient = "1/cm", concentration = "µM", value = "Pa" }
prior.background = { HbO2 = 40, Hb = "unknown" }
checks.diffusion = false
output.log_likelihood = true
functional = [{ name = "oxygen", of = "saturation" }]
[model]
kind = "photoacoustic"
scattering = [10, { skin = "12 + y" }]
refractive_index = 1.37
"grüneisen" = 0.2
illumination = ["x > 0", { top = "unknown" }]
gain = "UNKNOWN"
offset = -3
out_of_plane = 1.5
wavelengths = [850, 750]
extinction = { HbO2 = [0.6, 0.3], Hb = [0.4, 0] }
chromophores = ["Hb", "HbO2"]
saturation = ["HbO2", "Hb"]
[data]
file = ["a.npz", "b.npz"]
array = ["p", "q"]
spacing = 0.1
axes = "Lyx"
region = "x < 1"
relative_noise = 0.02
correlation_length = "unknown"
correlated_share = 0.5
"#;

pub(crate) fn parse(text: &str, overrides: &[&str]) -> Result<PdeProblem, ProblemError> {
    PdeProblem::parse(
        text,
        Path::new("case"),
        &overrides.iter().map(|&text| text.to_owned()).collect::<Vec<_>>(),
    )
}

fn small(overrides: &[&str]) -> PdeProblem {
    parse(SMALL, overrides).unwrap()
}

pub(crate) fn unused_keys(problem: &PdeProblem) -> String {
    let sentences = problem.unused_settings();
    sentences.iter().filter_map(|sentence| sentence.split(' ').next()).collect::<Vec<_>>().join(" ")
}

pub(crate) fn written_and_read(problem: &PdeProblem) -> PdeProblem {
    PdeProblem::parse(&problem.to_toml(), Path::new(""), &[]).unwrap()
}

#[track_caller]
pub(crate) fn assert_refused(result: Result<impl std::fmt::Debug, ProblemError>, place: &str, mend: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(place) && message.contains(mend), "{message}");
}

#[test]
fn absent_keys_take_their_defaults() {
    let PdeProblem { domain, prior, data, sampler, checks, .. } = small(&[]);
    assert_eq!(domain.geometry, Geometry::Box { size: vec![1.0, 2.5] });
    assert_eq!((domain.cells, domain.order, domain.element), (vec![16], 2, None));
    assert_eq!((prior.background, prior.scale, prior.smoothness), (None, Scale::Unknown, 2.0));
    assert_eq!((sampler.ess, sampler.draws, sampler.chains, sampler.seed), (Some(1000.0), None, 16, 0));
    assert!(data.is_none() && checks.mesh);
}

#[test]
fn every_key_is_read_and_written_back() {
    let problem = parse(FULL, &[]).unwrap();
    let groups = [("outer wall", std::f64::consts::TAU), ("hole", 1e-7)];
    let groups = groups.map(|(name, value)| (name.to_owned(), Formula::constant(value))).to_vec();
    assert_eq!(problem.model, Model::Schrodinger { boundary: ByGroup::Groups(groups) });
    assert_eq!(
        (&problem.prior.basis, problem.prior.link),
        (&BasisKind::Blocks(vec![8, 4]), LinkKind::Softplus)
    );
    let data = Data {
        files: vec![Path::new("case").join("table.csv")],
        noise: Some(Noise::Unknown),
        noise_guess: Some(0.1),
        columns: [("x".into(), Column::Name("east".into())), ("value".into(), Column::Position(3))].into(),
        relative_noise: None,
        correlation_length: None,
        correlated_share: None,
        arrays: vec![],
        region: None,
        grid: None,
        mask: None,
    };
    assert_eq!(problem.data, Some(data));
    let sampler = Sampler {
        method: Method::Ula,
        ess: None,
        draws: Some(1000),
        chains: 16,
        seed: u64::MAX,
        step: Some(0.25),
        scheme: Scheme::Euler,
        thin: Some(2),
        max_gradients: Some(1_000_000),
        descent: Descent::Plain,
        proxy: Proxy { radius: Some(Radius::Fixed(4.0)), centre: Centre::Mode },
        ..Sampler::default()
    };
    assert_eq!(problem.sampler, sampler);
    let contrast = Functional {
        name: "contrast_1".into(),
        of: None,
        region: Some(Region("x < 1".into())),
        minus: Some(Region("7".into())),
        threshold: Some(-1.0),
    };
    assert_eq!((&problem.functionals[0], problem.functionals.len()), (&contrast, 2));
    assert_eq!(written_and_read(&problem), problem);
    assert_eq!(problem.unused_settings(), [""; 0]);
}

/// A run is resumed only if its problem is written as it was when the run began.
#[test]
fn the_keys_of_the_theta_method_are_read_and_written_back() {
    let keys = "method = 'Theta'\ntheta = 0.25\ngradient = false\npreconditioner = 'None'\nblocks = 3\nproxy.center = 'initializer'";
    let read = |text: &str| PdeProblem::parse(text, "".as_ref(), &[]);
    let text = format!("{}[sampler]\n{keys}\n", &FULL[..FULL.find("[sampler]").unwrap()]);
    let problem = read(&text).unwrap();
    let sampler = Sampler {
        method: Method::Theta,
        theta: 0.25,
        gradient: false,
        preconditioner: Some(Preconditioner::None),
        blocks: 3,
        proxy: Proxy { radius: None, centre: Centre::Initialiser },
        ..Sampler::default()
    };
    assert_eq!(problem.sampler, sampler);
    assert_eq!(read(&problem.to_toml()).unwrap().sampler, sampler);
    assert!(matches!(&problem.unused_settings()[..], [only] if only.starts_with("sampler.proxy.centre")));
    assert!(read(&(text + "adjusted = false")).unwrap_err().to_string().contains("never see the data"));
}

#[test]
fn the_written_text_stays_as_it_was_released() {
    let problem = PdeProblem::parse(FULL, Path::new(""), &["data.array=p0".into()]).unwrap();
    assert_eq!(problem.identity(), include_str!("released.toml").replace("\r\n", "\n"));
}

#[test]
fn overrides_replace_what_they_exclude() {
    let domain = small(&["domain.mesh=a.msh"]).domain;
    assert_eq!((domain.geometry, domain.cells), (Geometry::Mesh(PathBuf::from("a.msh")), vec![]));
    for overrides in [
        &["domain.radius=2", "domain.shape=Disk"][..],
        &["domain.mesh=a", "domain.shape=disk", "domain.radius=2"],
    ] {
        assert_eq!(small(overrides).domain.geometry, Geometry::Disk { radius: 2.0 });
    }
    assert_eq!(small(&["domain.shape=box", "data.noise=", "domain.cells="]), small(&["domain.cells="]));
    let full = |argument: &str| parse(FULL, &[argument]).unwrap();
    let sampler = full("sampler.ess=50").sampler;
    assert_eq!((sampler.ess, sampler.draws), (Some(50.0), None));
    assert_eq!(full("prior.basis=neumann").prior.basis, BasisKind::Neumann);
    assert_eq!(full("data=").data, None);
    assert_eq!(full("data.file=2024").data.unwrap().files, [Path::new("2024")]);
    assert_eq!(full(r#"data.columns=["a", "b"]"#).data.unwrap().columns["2"], Column::Name("b".into()));
    let groups = vec![("left".to_owned(), "x == 1".parse().unwrap())];
    assert_eq!(
        small(&["model.boundary.left=x == 1"]).model,
        Model::Schrodinger { boundary: ByGroup::Groups(groups) }
    );
}

#[test]
fn faults_in_the_file_name_the_line_and_the_mend() {
    for (lines, mend) in [
        ("[prior]\nmdoes = 3", "prior.mdoes: unknown key; did you mean `modes`?"),
        ("\n[priors]", "did you mean `prior`?"),
        ("[prior]\nnoise = 3", "belongs in [data]"),
        ("[prior]\nlink = 'sofplus'", "did you mean \"softplus\"?"),
        ("[prior]\nbackground = 'unkown'", "did you mean \"unknown\"?"),
        ("[prior]\nbackground = '1 - 2'", "positive"),
        ("[prior]\nbackground = 'exq(x)'", "column 1"),
        ("[prior]\nmodes = 2.5", "whole number from 1 to 20000"),
        ("[prior]\nscale = nan", "positive"),
        ("[prior]\nscale = 0,5", "decimal comma"),
        ("[prior]\nscale = '0,5'", "decimal comma"),
        ("[prior]\nlink = “exp”", "curly quotes"),
        ("\n[prior]\rmodes = 3", "carriage return"),
        ("\n```", "Markdown"),
        ("[prior]\nblocks = [200, 200]", "40000 blocks"),
        ("[data]\nfile = \"C:\\Users\\a.csv\"", "Windows path"),
        ("[data]\nfile = \"data\\new.csv\"", "Windows path"),
        ("\n[data]\nnoise = 1", "data.file: missing"),
        ("\n[[prior]]", "a section [prior]"),
        ("[[functional]]\nname = 'a b'", "underscores"),
    ] {
        assert_refused(parse(&format!("{SMALL}{lines}"), &[]), "line 9: ", mend);
    }
    assert_refused(parse(&format!("{SMALL}[sampler]\ness = 1\ndraws = 1"), &[]), "line 10", "keep one");
    assert_refused(parse(&FULL.replace("whole", "contrast_1"), &[]), "line 25", "no other functional");
    assert_refused(
        parse(&SMALL.replace("Schrödinger\"", "heat\"\ntime = 1"), &[]),
        "line 6",
        "\"schrodinger\"",
    );
    assert_refused(parse("", &[]), "domain", "needs a shape");
}

#[test]
fn faults_in_an_override_name_the_argument() {
    for (argument, mend) in [
        ("prior.modes", "section.key=VALUE"),
        ("modes=3", "belongs in [prior]"),
        ("prior.mdoes=", "`modes`"),
        ("domain.radius=1", "the domain is a box"),
        ("domain.size=[1,0,1,0]", "decimal commas"),
        ("domain.size.x=1", "as a whole"),
        ("domain.refine=11", "0 to 10"),
        ("sampler.chains=0", "1 to 4096"),
        ("sampler.seed=-1", "whole number"),
        ("sampler.ess=1e9", "up to"),
        ("sampler.method=nuts", "\"pcn\" or \"theta\""),
        ("sampler.theta=1.5", "from 0 to 1"),
        ("sampler.proxy=1", "[sampler.proxy]"),
        ("model.boundary=inf", "finite"),
    ] {
        assert_refused(parse(SMALL, &[argument]), &format!("--set {argument}: "), mend);
    }
    assert_refused(parse(SMALL, &["domain.cells=4", "domain.mesh=a"]), "--set domain.cells=4", "`refine`");
    assert_refused(parse(FULL, &["data.columns.y=east"]), "data.columns.y", "no other role");
}

#[test]
fn settings_without_effect_are_named() {
    let problem = small(&[
        "domain.mesh=a",
        "domain.element=quadrilateral",
        "prior.basis=regions",
        "prior.modes=3",
        "prior.smoothness=3",
        "data.file=a",
        "data.noise=1",
        "data.noise_guess=1",
        "sampler.method=hmc",
        "sampler.scheme=euler",
        "sampler.proxy.radius=theory",
    ]);
    assert_eq!(
        unused_keys(&problem),
        "domain.element prior.modes prior.smoothness data.noise_guess sampler.scheme sampler.proxy.radius"
    );
    assert_eq!(written_and_read(&problem), problem);
}

const IMAGE: &str =
    "[data]\nfile = 'scan.NPZ'\narray = 'p0'\nspacing = [0.5, -2]\naxes = 'YX'\nmask = 'inside'\n";

#[test]
fn an_image_is_placed_and_masked() {
    let data = |overrides: &[&str]| {
        let problem = parse(&format!("{SMALL}{IMAGE}"), overrides).unwrap();
        assert_eq!(written_and_read(&problem), problem);
        problem.data.unwrap()
    };
    let Data { arrays, grid, mask, .. } = data(&[]);
    assert_eq!(arrays, ["p0"]);
    assert_eq!(grid, Some(Grid { spacing: vec![0.5, -2.0], origin: vec![], axes: "yx".into() }));
    assert_eq!(mask, Some(Mask { file: None, name: Some("inside".into()) }));
    let grid = data(&["domain.size=[1]", "data.spacing=2", "data.origin=-1", "data.axes="]).grid;
    assert_eq!(grid, Some(Grid { spacing: vec![2.0], origin: vec![-1.0], axes: String::new() }));
    assert_eq!(data(&["data.mask=m.Mat"]).mask, Some(Mask { file: Some("m.Mat".into()), name: None }));
    assert_eq!(
        data(&["data.mask={ file = 'm.h5', array = 'a/b' }"]).mask,
        Some(Mask { file: Some("m.h5".into()), name: Some("a/b".into()) })
    );
}

#[test]
fn an_image_that_could_lie_in_two_ways_is_refused() {
    for (argument, key, mend) in [
        ("data.axes=", "data.axes: missing", "\"yx\""),
        ("data.axes=xx", "data.axes", "at most once"),
        ("data.axes=ij", "data.axes", "x, y and z"),
        ("data.spacing=", "data.axes", "needs data.spacing"),
        ("data.spacing=[1, 0]", "data.spacing", "not zero"),
        ("data.origin=[0, 0, 0, 0]", "data.origin", "list of 4"),
        ("data.mask={}", "data.mask", "name of an array"),
        ("data.mask=inside.png", "data.mask", ".npy"),
        ("data.mask.fiel=a", "data.mask.fiel", "`file`"),
    ] {
        assert_refused(parse(&format!("{SMALL}{IMAGE}"), &[argument]), key, mend);
    }
}

#[test]
fn image_settings_and_table_settings_do_not_mix() {
    let unused = |overrides: &[&str]| unused_keys(&parse(&format!("{SMALL}{IMAGE}"), overrides).unwrap());
    assert_eq!(unused(&[]), "");
    assert_eq!(unused(&["data.columns.x=1"]), "data.columns");
    assert_eq!(unused(&["data.file=a.csv"]), "data.array data.spacing data.axes data.mask");
}

#[test]
fn files_load_as_windows_saves_them() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("problem.toml");
    let load = |bytes: &[u8]| {
        std::fs::write(&path, bytes).unwrap();
        crate::Problem::load(&path, &[]).map(|problem| problem.to_toml())
    };
    let expected = PdeProblem::parse(FULL, folder.path(), &[]).unwrap();
    let marked = format!("\u{feff}{}", FULL.replace('\n', "\r\n"));
    let wide: Vec<u8> = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [marked.as_bytes(), &wide, &[b"# 5 \xb5m", FULL.as_bytes()].concat()] {
        assert_eq!(load(bytes).unwrap(), expected.to_toml());
    }
    assert_refused(load(b"\r\n[modle]"), "problem.toml, line 2", "`model`");
    assert_refused(load("é".repeat(5_000_001).as_bytes()), "problem.toml", "10 MB");
    assert_refused(
        crate::Problem::load(&folder.path().join("absent.toml"), &[]),
        "absent.toml",
        "cannot read",
    );
}

fn any_override() -> impl Strategy<Value = String> {
    let keys =
        SECTIONS.iter().flat_map(|(section, keys)| keys.iter().map(move |key| format!("{section}.{key}")));
    let keys: Vec<String> = keys.map(|key| key.trim_start_matches('.').to_owned()).collect();
    let values = "|1|2|-1|0.5|1e300|1e-320|true|theory|unknown|darcy|ball|blocks|x\\+1|\\[2, 3\\]|\\[\\]|\\{\\}|\\{a=1\\}|[ -~é]{1,6}";
    (prop::sample::select(keys), values).prop_map(|(key, value)| format!("{key}={value}"))
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 6000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn any_overrides_are_refused_with_a_place_or_written_back(
        text in prop::sample::select(vec![SMALL, FULL, DARCY, LIGHT]), overrides in prop::collection::vec(any_override(), 1..3),
    ) {
        match PdeProblem::parse(text, Path::new("case"), &overrides) {
            Ok(problem) => prop_assert_eq!(written_and_read(&problem), problem),
            Err(error) => prop_assert!(error.place.starts_with("--set") || error.place.contains("line"), "{}", error),
        }
    }

    #[test]
    fn a_damaged_file_is_refused_or_written_back(start in 0..FULL.len(), cut in 0..8usize, insert in "[ -~\n“é]{0,3}") {
        let text = format!("{}{insert}{}", &FULL[..start], &FULL[(start + cut).min(FULL.len())..]);
        match parse(&text, &[]) {
            Ok(problem) => prop_assert_eq!(written_and_read(&problem), problem),
            Err(error) => prop_assert!(error.place.starts_with("the problem"), "{}", error),
        }
    }
}

use std::path::Path;

use crate::tests::{DARCY, LIGHT, SMALL, assert_refused, parse, unused_keys, written_and_read};
use crate::*;

fn formula(text: &str) -> Formula {
    text.parse().unwrap()
}

fn known(text: &str) -> Given<Formula> {
    Given::Known(formula(text))
}

fn groups<T, const N: usize>(values: [(&str, T); N]) -> ByGroup<T> {
    ByGroup::Groups(values.map(|(name, value)| (name.to_owned(), value)).into())
}

/// Also checks that the problem is written back.
fn read(text: &str, overrides: &[&str]) -> PdeProblem {
    let problem = parse(text, overrides).unwrap();
    assert_eq!(written_and_read(&problem), problem);
    problem
}

fn light(overrides: &[&str]) -> Photoacoustic {
    let Model::Photoacoustic(model) = read(LIGHT, overrides).model else { panic!("another kind") };
    model
}

#[test]
fn every_key_of_darcy_is_read() {
    let expected = Darcy {
        source: groups([("field", formula("x/2"))]),
        wells: Wells::List(vec![
            Well { at: vec![0.5, 1.0], rate: -2.0 },
            Well { at: vec![1.0, 0.0], rate: 1.0 },
        ]),
        boundary: groups([("river bank", known("10")), ("east", Given::Unknown)]),
        flux: Some(groups([("north", formula("0.1"))])),
        boundary_prior: BoundaryPrior { modes: Some(4), scale: Some(2.5) },
    };
    assert_eq!(read(DARCY, &[]).model, Model::Darcy(expected.clone()));
    let wells = Wells::File(Path::new("case").join("wells.csv"));
    let start = DARCY.find("wells").unwrap();
    let from_file = format!("{}wells = 'wells.csv'", &DARCY[..start]);
    assert_eq!(read(&from_file, &[]).model, Model::Darcy(Darcy { wells, ..expected }));
}

#[test]
fn every_key_of_photoacoustics_is_read() {
    let spectra = Spectra {
        wavelengths: vec![850.0, 750.0],
        extinction: Extinction::Table(vec![("HbO2".into(), vec![0.6, 0.3]), ("Hb".into(), vec![0.4, 0.0])]),
        chromophores: vec!["Hb".into(), "HbO2".into()],
        saturation: Some(["HbO2".into(), "Hb".into()]),
    };
    let expected = Photoacoustic {
        scattering: vec![ByGroup::Everywhere(formula("10")), groups([("skin", formula("12 + y"))])],
        reflection: None,
        refractive_index: Some(1.37),
        grueneisen: ByGroup::Everywhere(formula("0.2")),
        illumination: vec![ByGroup::Everywhere(known("x > 0")), groups([("top", Given::Unknown)])],
        gain: Given::Unknown,
        offset: Given::Known(-3.0),
        out_of_plane: 1.5,
        spectra: Some(spectra),
        boundary_prior: BoundaryPrior::default(),
    };
    assert_eq!(light(&[]), expected);
    let PdeProblem { prior, data, checks, output, functionals, units, .. } = read(LIGHT, &[]);
    assert_eq!((prior.background, prior.backgrounds), (None, vec![("HbO2".into(), formula("40"))]));
    let data = data.unwrap();
    assert_eq!(data.files, ["a.npz", "b.npz"].map(|file| Path::new("case").join(file)));
    assert_eq!((data.arrays, data.region), (vec!["p".into(), "q".into()], Some(formula("x < 1"))));
    assert_eq!(
        [data.relative_noise, data.correlation_length, data.correlated_share],
        [Noise::Fixed(0.02), Noise::Unknown, Noise::Fixed(0.5)].map(Some)
    );
    assert_eq!(data.grid.unwrap().axes, "lyx");
    assert_eq!((checks.diffusion, output.log_likelihood), (false, true));
    assert_eq!(
        (functionals[0].of.as_deref(), units.concentration.as_deref()),
        (Some("saturation"), Some("µM"))
    );
    let data = read(LIGHT, &["data.relative_noise=0", "data.correlation_length=0"]).data.unwrap();
    assert_eq!((data.relative_noise, data.correlation_length), (None, None));
}

#[test]
fn a_new_kind_drops_the_keys_of_the_old_and_takes_its_defaults() {
    let expected = Darcy {
        source: ByGroup::Everywhere(formula("0")),
        wells: Wells::List(vec![]),
        boundary: ByGroup::Everywhere(known("1 + x/2")),
        flux: None,
        boundary_prior: BoundaryPrior::default(),
    };
    assert_eq!(read(SMALL, &["model.kind=Darcy"]).model, Model::Darcy(expected));
    let expected = Photoacoustic {
        scattering: vec![ByGroup::Everywhere(formula("2"))],
        reflection: None,
        refractive_index: None,
        grueneisen: ByGroup::Everywhere(formula("1")),
        illumination: vec![ByGroup::Everywhere(Given::Unknown)],
        gain: Given::Known(1.0),
        offset: Given::Known(0.0),
        out_of_plane: 0.0,
        spectra: None,
        boundary_prior: BoundaryPrior { modes: Some(4), scale: Some(2.5) },
    };
    let model =
        read(DARCY, &["model.scattering=2", "model.kind=photoacoustic", "model.illumination=unknown"]).model;
    assert_eq!((model.kind(), model), ("photoacoustic", Model::Photoacoustic(expected)));
    assert_refused(
        parse(DARCY, &["model.flux=1", "model.kind=schrodinger"]),
        "--set model.flux",
        "\"darcy\"",
    );
}

#[test]
fn overrides_displace_their_alternatives_and_other_spellings() {
    let model = light(&["model.reflection=2", "model.gruneisen.fat=0.8"]);
    assert_eq!((model.reflection, model.refractive_index), (Some(2.0), None));
    assert_eq!(model.grueneisen, groups([("fat", formula("0.8"))]));
    assert_eq!(light(&["model.grueneisen="]).grueneisen, ByGroup::Everywhere(formula("1")));
    for (line, mend) in [("reflection = 2", "keep one"), ("gruneisen = 1", "another spelling")] {
        assert_refused(parse(&LIGHT.replace("out_of_plane = 1.5", line), &[]), "line", mend);
    }
}

#[test]
fn faults_in_a_model_name_the_key_and_the_mend() {
    let too_many = format!("model.illumination={:?}", [1; 257]);
    let crowd = (0..17).map(|index| format!("c{index} = [1, 1]")).collect::<Vec<_>>().join(", ");
    let crowd = format!("model.extinction={{ {crowd} }}");
    assert_refused(parse(LIGHT, &[&crowd, "model.chromophores="]), "model.extinction", "at most 16");
    for (text, argument, key, mend) in [
        (SMALL, "model.boundary_modes=3", "model.boundary_modes", "\"darcy\" or \"photoacoustic\""),
        (SMALL, "prior.background.Hb=3", "prior.background", "model.wavelengths"),
        (DARCY, "model.boundary=", "model.boundary: missing", "\"unknown\""),
        (DARCY, "model.boundary=unknown", "model.flux", "whole boundary"),
        (DARCY, "model.boundary.east=unkown", "model.boundary.east", "did you mean \"unknown\""),
        (DARCY, "model.flux.east=1", "model.flux.east", "has a head"),
        (DARCY, "model.wells=[[1, 2, 3]]", "model.wells", "{ at = "),
        (DARCY, "model.wells=[{ at = [1, 2] }]", "model.wells.rate: missing", "pumps"),
        (DARCY, "model.wells=[{ at = [1, 2], rates = 1 }]", "model.wells.rates", "`rate`"),
        (DARCY, "model.boundary_modes=201", "model.boundary_modes", "1 to 200"),
        (LIGHT, "model.boundary=1", "model.boundary", "\"schrodinger\" or \"darcy\""),
        (LIGHT, "model.scattering=", "model.scattering: missing", "positive"),
        (LIGHT, "model.scattering={ skin = 0 }", "model.scattering.skin", "positive"),
        (LIGHT, "model.scattering=[1, 2, 3]", "model.scattering", "each of the 2"),
        (LIGHT, "model.scattering=Unknown", "model.scattering", "apart from the absorption"),
        (LIGHT, "model.grueneisen=unknown", "model.grueneisen", "gain = \"unknown\""),
        (LIGHT, "model.reflection=0.5", "model.reflection", "from 1"),
        (LIGHT, "model.refractive_index=0.9", "model.refractive_index", "1 to 3"),
        (LIGHT, "model.illumination=[]", "model.illumination", "1 to 256"),
        (LIGHT, &too_many, "model.illumination", "1 to 256"),
        (LIGHT, "model.illumination=-1", "model.illumination", "not negative"),
        (LIGHT, "model.gain=0", "model.gain", "positive"),
        (LIGHT, "model.out_of_plane=-1", "model.out_of_plane", "from 0"),
        (LIGHT, "model.wavelengths=", "model.extinction", "needs model.wavelengths"),
        (LIGHT, "model.extinction=", "model.extinction: missing", "path"),
        (LIGHT, "model.wavelengths=[750, 750.0]", "model.wavelengths", "item 2 repeats"),
        (LIGHT, "model.extinction.Hb=1", "model.extinction.Hb", "each of the 2"),
        (LIGHT, "model.saturation=HbO2", "model.saturation", "deoxygenated"),
        (LIGHT, "prior.background.Hb=0", "prior.background.Hb", "positive"),
        (LIGHT, "data.array=['p', 'q', 'r']", "data.array", "each of the 2"),
        (LIGHT, "data.file=[]", "data.file", "a path"),
        (LIGHT, "data.axes=lw", "data.axes", "x, y and z"),
        (LIGHT, "data.relative_noise=2", "data.relative_noise", "2% is 0.02"),
        (LIGHT, "data.relative_noise=2%", "data.relative_noise", "2% is 0.02"),
        (LIGHT, "data.correlated_share=0", "data.correlated_share", "above 0"),
        (LIGHT, "units.length=", "units.coefficient", "units.length too"),
        (LIGHT, "units.length=ms", "units.length", "mm"),
        (LIGHT, "units.coefficient=cm", "units.coefficient", "\"1/cm\""),
        (LIGHT, "units.value=\"a\\nb\"", "units.value", "one line"),
    ] {
        assert_refused(parse(text, &[argument]), key, mend);
    }
}

#[test]
fn only_optical_coefficients_are_converted() {
    let factor = |text, coefficient: &str, length: &str| {
        let units = [format!("units.coefficient={coefficient}"), format!("units.length={length}")];
        read(text, &[&units[0], &units[1]]).coefficient_factor()
    };
    for spelling in ["1/cm", "/cm", "1 / CM", "cm^-1", "cm^{-1}", "cm-1", "cm⁻¹", "per cm", "per centimetre"]
    {
        assert_eq!(factor(LIGHT, spelling, "mm"), 0.1, "{spelling}");
    }
    assert_eq!(factor(LIGHT, "1/mm", "Metres"), 1000.0);
    assert_eq!(factor(LIGHT, "1/mm", "µm"), 0.001);
    assert_eq!(factor(LIGHT, "1/pixel", "pixel"), 1.0);
    assert_eq!(factor(LIGHT, "", "mm"), 1.0);
    assert_eq!(factor(DARCY, "1/cm", "mm"), 1.0);
    assert_eq!(factor(DARCY, "m/day", ""), 1.0);
}

#[test]
fn settings_for_what_the_model_lacks_are_named() {
    let unused = |text, overrides: &[&str]| unused_keys(&read(text, overrides));
    assert_eq!(unused(DARCY, &[]) + &unused(LIGHT, &["model.boundary_modes=3"]), "");
    assert_eq!(unused(DARCY, &["model.boundary.east=1"]), "model.boundary_modes model.boundary_scale");
    assert_eq!(
        unused(
            LIGHT,
            &[
                "model.illumination=1",
                "model.boundary_scale=1",
                "data.noise_guess=1",
                "data.correlation_length="
            ]
        ),
        "model.boundary_scale data.noise_guess data.correlated_share"
    );
    assert_eq!(
        unused(
            DARCY,
            &["units.concentration=M", "checks.diffusion=false", "data.file=a", "data.columns.light=4"]
        ),
        "units.concentration checks.diffusion data.columns.light"
    );
}

//! The committed facts are what the real headers give.

use std::collections::BTreeSet;
use std::path::PathBuf;

use generator::facts::{self, Release};
use gpubind_tests::needs::{self, Outcome, trial};
use libtest_mimic::Trial;

use crate::{LIBCLANGS, assert_same_text, read_settings, scanner, text};

/// How many functions that are not inline each library's main header brings in, counted without this scanner.
const COUNTS: [(&str, &[(&str, usize)]); 7] = [
    ("hip", &[("5.2", 382), ("5.7", 434), ("6.2", 449), ("6.4", 469), ("7.1", 496), ("7.2", 501)]),
    // As in the bindings that others generated from the shipped releases.
    ("hip", &[("6.3", 457), ("7.0", 472), ("7.14", 536), ("7.15", 537)]),
    ("hiprtc", &[("6.3", 18), ("7.0", 18), ("7.1", 18), ("7.14", 18), ("7.15", 18)]),
    ("hiprtc", &[("5.2", 11), ("5.7", 18), ("6.2", 18), ("6.4", 18), ("7.2", 18)]),
    ("cuda", &[("11.8", 368), ("12.0", 380), ("12.4", 429), ("12.9", 452), ("13.0", 449), ("13.5", 492)]),
    ("cudart", &[("11.8", 290), ("13.0", 310), ("13.5", 338)]),
    ("nvrtc", &[("11.8", 17), ("13.0", 24), ("13.5", 29)]),
];

/// The functions that come from further headers.
const FURTHER: [&str; 8] = [
    "hipExtModuleLaunchKernel",
    "hipHccModuleLaunchKernel",
    "cuProfilerInitialize",
    "cuProfilerStart",
    "cuProfilerStop",
    "cudaProfilerInitialize",
    "cudaProfilerStart",
    "cudaProfilerStop",
];

pub fn trials() -> Vec<Trial> {
    let mut trials = vec![
        trial("recorded_function_counts_are_the_headers", counts),
        trial("a_root_of_another_release_is_refused", another_release),
    ];
    let pattern = format!("{}/*/releases/*.json", glob::Pattern::escape(&spec("").to_string_lossy()));
    for path in glob::glob(&pattern).expect("the pattern is valid").flatten() {
        let part = |up| path.ancestors().nth(up).and_then(|path| path.file_name()?.to_str()).unwrap_or_default();
        for version in LIBCLANGS {
            let (library, release) = (part(2).to_owned(), part(0).replace(".json", ""));
            let name = format!("rescanning_{library}_{release}_with_libclang_{version}_gives_the_committed_bytes");
            let path = path.clone();
            trials.push(trial(name, move || assert_same_text(&rescan(&library, &release, &release, version)?, &path)));
        }
    }
    trials
}

fn spec(library: &str) -> PathBuf {
    needs::repository().join("spec").join(library)
}

/// Scans the pinned headers of `release`, saying that they are of `claimed`.
fn rescan(library: &str, release: &str, claimed: &str, libclang: &str) -> Outcome<String> {
    let read = |library: &str| read_settings(&spec(library).join("library.toml"));
    let settings = read(library)?;
    let sdk = format!("{}-{release}", settings.scan.sdk.as_deref().unwrap_or(library));
    let recorded = facts::read(&spec(library).join(format!("releases/{release}.json"))).map_err(text)?;
    let root =
        if recorded.snapshot.is_some() { needs::header(&sdk, &settings.scan.headers[0]) } else { needs::sdk(&sdk) }?;
    let others = settings.depends.iter().map(|name| read(name)).collect::<Outcome<Vec<_>>>()?;
    let dependencies: Vec<_> = settings.depends.iter().map(|name| name.as_str()).zip(&others).collect();
    let claimed: Release = claimed.parse()?;
    let scanned = scanner(libclang)?.scan(library, &settings, &dependencies, &root, Some(claimed)).map_err(text)?;
    Ok(recorded.rescanned(scanned).to_text())
}

fn counts() -> Outcome {
    let further = BTreeSet::from(FURTHER);
    for (library, counts) in COUNTS {
        for &(release, count) in counts {
            let facts = facts::read(&spec(library).join(format!("releases/{release}.json"))).map_err(text)?;
            let found = facts.functions.keys().filter(|name| !further.contains(name.as_str())).count();
            assert_eq!(found, count, "{library} {release}");
        }
    }
    Ok(())
}

fn another_release() -> Outcome {
    for (library, release) in [("hip", "6.2"), ("hiprtc", "5.7"), ("cudart", "12.4"), ("nvrtc", "13.0")] {
        rescan(library, release, release, "22")?;
        let error = text(rescan(library, release, "9.9", "22").expect_err("the release is wrong"));
        assert!(error.contains(&format!("are of {library} {release}, not 9.9")), "{error}");
    }
    Ok(())
}

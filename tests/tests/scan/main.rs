//! The scanner, on the real SDKs, on a small header for each construct of C, and on bad input.

mod constructs;
mod effects;
mod input;
mod rescan;

use std::path::Path;

use generator::diagnostic::Diagnostics;
use generator::facts::{Facts, Release};
use generator::scan::Scanner;
use generator::spec::{Settings, reader};
use gpubind_tests::needs::{self, Outcome};
use tempfile::TempDir;

/// The versions of libclang that must agree.
const LIBCLANGS: [&str; 2] = ["14", "22"];

const FIRST: Release = Release { major: 1, minor: 0 };

fn main() {
    needs::run(
        [rescan::trials(), constructs::trials(), effects::trials(), input::trials()].into_iter().flatten().collect(),
    )
}

fn scanner(version: &str) -> Outcome<Scanner> {
    needs::sdk(&format!("libclang-{version}"))?;
    let path = generator::sdk::libclang(&needs::repository().join(".sdk"), version);
    Ok(Scanner::with_libclang(&path).map_err(text)?)
}

fn text(error: impl ToString) -> String {
    error.to_string()
}

fn read_settings(path: &Path) -> Outcome<Settings> {
    let mut errors = Diagnostics::default();
    let settings = reader::read_file(path, &mut errors);
    Ok(errors.finish(settings).map_err(text)?.ok_or("a spec without errors is read")?)
}

/// The settings of a library whose `[scan]` table has these lines.
fn settings(scan: &str) -> Outcome<Settings> {
    let spec = format!("format = 1\ndoc = \"A test.\"\n[load]\n[scan]\n{scan}\n");
    read_settings(&folder(&[("library.toml", spec)])?.path().join("library.toml"))
}

/// Scans a library without dependencies as its first release.
fn scan(version: &str, table: &str, root: &Path) -> Outcome<Facts> {
    Ok(scanner(version)?.scan("sample", &settings(table)?, &[], root, Some(FIRST)).map_err(text)?)
}

/// A new folder with these files.
fn folder(files: &[(&str, impl AsRef<[u8]>)]) -> Outcome<TempDir> {
    let folder = TempDir::with_prefix("my SDK é ")?;
    for (name, contents) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().ok_or("a file has a folder")?)?;
        std::fs::write(path, contents)?;
    }
    Ok(folder)
}

/// Fails with the first line that differs, since whole facts are too long to print.
fn assert_same_text(found: &str, path: &Path) -> Outcome {
    let stored = std::fs::read_to_string(path)?;
    let differing = found.split('\n').zip(stored.split('\n')).find(|(found, stored)| found != stored);
    assert!(found == stored, "the scan differs from {}: {differing:#?}", path.display());
    Ok(())
}

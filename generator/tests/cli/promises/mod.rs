//! The two promises: programs written for a release keep compiling, and what users stored with it keeps opening.

mod api;
mod items;
mod threads;

use std::collections::BTreeSet;
use std::fs;

use gpubind_tests::needs::{self, Outcome};

use crate::harness::Project;
use crate::harness::fixtures::path;

trials! {
    no_recorded_item_is_gone_or_changed
    the_record_notices_breaks_and_nothing_else
    the_record_tells_which_types_cross_threads
    a_spec_with_facts_and_locks_of_format_1_still_opens
}

/// With `GPUBIND_RECORD_API` set, new items are first added to the record. Nothing here takes a line out of it.
fn no_recorded_item_is_gone_or_changed() -> Outcome {
    let (folder, current) = (needs::repository().join("tests/api"), api::current()?);
    for (part, lines) in current.iter().filter(|_| std::env::var_os("GPUBIND_RECORD_API").is_some()) {
        let file = folder.join(format!("{part}.txt"));
        let old = if file.exists() { fs::read_to_string(&file)? } else { String::new() };
        let all: BTreeSet<&str> = old.lines().chain(lines.iter().map(String::as_str)).collect();
        fs::write(file, all.iter().flat_map(|line| [line, "\n"]).collect::<String>())?;
    }
    let (mut broken, mut recorded) = (Vec::new(), 0);
    for entry in folder.read_dir()? {
        let file = entry?.path();
        let part = file.file_stem().unwrap_or_default().to_string_lossy();
        for line in fs::read_to_string(&file)?.lines() {
            recorded += 1;
            broken.extend(current.get(&*part).is_none_or(|it| !it.contains(line)).then(|| format!("{part}: {line}")));
        }
    }
    assert!(recorded > 0, "tests/api is empty");
    assert!(broken.is_empty(), "these public items are gone or changed:\n{}", broken.join("\n"));
    Ok(())
}

fn the_record_notices_breaks_and_nothing_else() -> Outcome {
    const SOURCE: &str = "#[derive(Clone)] pub struct Pot { pub lid: u8 } pub enum Heat { Low }
        #[non_exhaustive] pub enum Size { Big } bitflags! { pub struct Ways: u8 { const UP = 1; } }
        impl Pot { pub fn fill(&self, with: core::time::Duration) -> u8 { 1 } fn inner() {} }";
    let lines = |source: &str| {
        let mut items = items::Items::default();
        syn::parse_file(source)?.items.iter().for_each(|item| items.add(item));
        Outcome::Ok(api::lines_of(&items))
    };
    let breaks = [
        ("#[derive(Clone)]", ""),
        ("lid: u8", "lid: u8, pub handle: u8"),
        ("Low", "Low, High"),
        ("Big", "Large"),
        ("UP", "DOWN"),
        ("pub fn", "pub unsafe fn"),
        ("pub fn", "#[doc(hidden)] pub fn"),
        ("&self", "&mut self"),
        ("-> u8", "-> u16"),
    ];
    let harmless = [("Big", "Big, Small"), ("with: core::time::", "of: "), ("inner", "other"), ("{ 1 }", "{ 2 }")];
    for (edits, is_break) in [(&breaks[..], true), (&harmless, false)] {
        for (old, new) in edits {
            assert_eq!(!lines(SOURCE)?.is_subset(&lines(&SOURCE.replace(old, new))?), is_break, "{old} to {new}");
        }
    }
    Ok(())
}

fn the_record_tells_which_types_cross_threads() -> Outcome {
    let part = |name: &str, lines: &[&str]| (name.to_owned(), lines.iter().map(|line| line.to_string()).collect());
    let given = [part("occa", &["Device: type", "Dim3: type"]), part("portable", &["Buffer: type<T>", "Gone: type"])];
    let mut api = api::Api::from(given);
    threads::add_auto_traits(&mut api)?;
    let added = api.iter().flat_map(|(part, lines)| lines.iter().map(move |line| format!("{part}::{line}")));
    assert_eq!(
        Vec::from_iter(added.filter(|line| line.contains("impl"))),
        ["occa::Dim3: impl Send + Sync", "portable::Buffer: impl Send + Sync"]
            .map(|line| { [line.replace(" + Sync", ""), line.replace("Send + ", "")] })
            .concat()
    );
    Ok(())
}

/// The fixture is frozen. A later format migrates it as it is read.
fn a_spec_with_facts_and_locks_of_format_1_still_opens() -> Outcome {
    let project = Project::new()?;
    project.copy(&path("format-1/spec"), "spec")?;
    let stored = project.files("spec")?;
    assert!(!project.run(&[])?.stderr.contains("warning"), "a lock's fingerprints no longer match");
    assert!(project.files("spec")? == stored, "the stored files were rewritten");
    assert_eq!(project.run(&["report"])?.stdout.replace('\r', ""), fs::read_to_string(path("format-1/report.md"))?);
    Ok(())
}

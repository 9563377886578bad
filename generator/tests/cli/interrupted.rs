//! Runs that are killed at each of their steps on disk.

use std::collections::BTreeMap;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};

use gpubind_tests::cc::Cc;
use gpubind_tests::needs::Outcome;

use crate::harness::{Project, fixtures};
use crate::releases::dial;

trials! {
    a_killed_add_is_repaired
    a_killed_accept_is_repaired
    a_killed_init_is_repaired
    a_killed_start_of_an_overlay_is_repaired
    a_lock_without_its_facts_is_repaired
}

const ADD: &[&str] = &["add", "dial", "new"];

type Tree = BTreeMap<PathBuf, Vec<u8>>;

/// Runs the command until its `step`, and tells whether it got so far.
pub fn is_killed(project: &Project, args: &[&str], step: usize) -> Outcome<bool> {
    let killer = Cc::new(fixtures::path("killer.c")).shared("libkiller.so")?;
    let output = project.command(args).env("LD_PRELOAD", killer).env("KILL_AT_STEP", step.to_string()).output()?;
    assert!(output.status.success() || output.status.signal() == Some(9), "{output:?}");
    Ok(!output.status.success())
}

fn is_staged(path: &Path) -> bool {
    path.to_string_lossy().contains(".gpubind-gen-")
}

/// Kills the command at each step, in a copy of `start`. Each file must then be old or new, and a plain run must leave
/// all of them old or all new. If they are old, the command must still work.
fn kill_at_each_step(start: &Project, args: &[&str]) -> Outcome {
    start.run(&[])?;
    let copy = || -> Outcome<Project> {
        let project = Project::new()?;
        project.copy(&start.path(""), "")?;
        Ok(project)
    };
    let (old, whole): (Tree, _) = (start.files("")?, copy()?);
    whole.run(args)?;
    let (new, mut states) = (whole.files("")?, Vec::new());
    for step in 1.. {
        let project = copy()?;
        if !is_killed(&project, args, step)? {
            break;
        }
        for (path, bytes) in project.files("")?.iter().filter(|(path, _)| !is_staged(path)) {
            assert!([&old, &new].iter().any(|tree| tree.get(path) == Some(bytes)), "step {step} tore {path:?}");
        }
        project.run(&[])?;
        states.push(project.files("")? == old);
        if states[step - 1] {
            project.run(args)?;
        }
        assert!(project.files("")? == new, "step {step} was not repaired");
    }
    assert!(states.contains(&true) && states.contains(&false), "{states:?}");
    Ok(())
}

fn a_killed_add_is_repaired() -> Outcome {
    kill_at_each_step(&dial()?, ADD)
}

fn a_killed_accept_is_repaired() -> Outcome {
    let project = dial()?;
    project.run(ADD)?;
    kill_at_each_step(&project, &["accept", "dial_read"])
}

fn a_killed_init_is_repaired() -> Outcome {
    kill_at_each_step(&dial()?, &["init", "knob", "new/include/dial.h", "--lib", "libknob.so"])
}

fn a_killed_start_of_an_overlay_is_repaired() -> Outcome {
    let upstream = dial()?;
    let start = || -> Outcome<Project> {
        let project = Project::new()?.over(&upstream);
        project.copy(&upstream.path("new"), "new")?;
        Ok(project)
    };
    let whole = start()?;
    whole.run(ADD)?;
    for step in 1.. {
        let project = start()?;
        if !is_killed(&project, ADD, step)? {
            assert!(step > 6, "the spec's three files take six steps");
            break;
        }
        project.run(ADD)?;
        assert!(project.files("")? == whole.files("")?, "step {step} was not repaired");
    }
    Ok(())
}

fn a_lock_without_its_facts_is_repaired() -> Outcome {
    let project = dial()?;
    let old = project.files("generated")?;
    project.run(ADD)?;
    let new = project.files("")?;
    project.remove("spec/dial/releases/2.0.json")?;
    project.run(&[])?;
    assert!(project.files("generated")? == old);
    project.run(ADD)?.says(&["warning: `dial_read`"]);
    assert!(project.files("")? == new);
    Ok(())
}

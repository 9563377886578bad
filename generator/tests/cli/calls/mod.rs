//! Random C signatures and records, called through the generated crate, with every value compared on both sides.
//!
//! `GPUBIND_SIGNATURES=10000` runs that many. Each batch is one header, whose seed is its number.

mod c;
mod model;
mod rust;

use std::fs;
use std::path::Path;

use generator::facts;
use gpubind_tests::cc::Cc;
use gpubind_tests::needs::Outcome;

use self::model::Batch;
use crate::harness::fixtures::path;
use crate::harness::{Build, Project};

trials! {
    random_signatures_carry_every_value_both_ways
    random_signatures_carry_every_value_through_trampolines
}

/// The signatures of one header, and of a run without the variable.
const BATCH: usize = 250;

fn random_signatures_carry_every_value_both_ways() -> Outcome {
    run_all("")
}

fn random_signatures_carry_every_value_through_trampolines() -> Outcome {
    run_all("\n[exceptions]\n")
}

/// `settings` are added to `library.toml`.
fn run_all(settings: &str) -> Outcome {
    let count = std::env::var("GPUBIND_SIGNATURES").map_or(Ok(BATCH), |count| count.parse())?;
    let batches = count.div_ceil(BATCH);
    let outcomes =
        (0..batches as u64).map(|seed| run(seed, settings).inspect_err(|error| println!("seed {seed}: {error}")));
    let left_out = Vec::from_iter(outcomes).into_iter().sum::<Outcome<usize>>()?;
    let made = batches * BATCH;
    println!("{made} signatures: {} called and called back, {left_out} left out", made - left_out);
    assert!(left_out * 5 < made, "too few were called");
    Ok(())
}

/// Gives how many signatures were left out.
fn run(seed: u64, settings: &str) -> Outcome<usize> {
    let (project, batch) = (Project::new()?, Batch::random(seed, BATCH));
    project.write("random.h", c::header(&batch))?;
    project.write("random.c", fs::read_to_string(path("calls/start.c"))? + &c::source(&batch))?;
    let cc = Cc::new(project.path("random.c")).watch(project.path("random.h")).arg("-w").arg("-Wno-psabi");
    let library = cc.arg("-Wno-packed-bitfield-compat").shared("librandom.so")?;
    project.run(&["init", "random", "random.h", "--lib", library.to_str().ok_or("the target folder is not UTF-8")?])?;
    project.write("spec/random/library.toml", project.read("spec/random/library.toml")? + settings)?;

    let facts = facts::read(&project.path("spec/random/releases/1.0.json")).map_err(|error| error.to_string())?;
    let mut bound = Vec::new();
    for (index, signature) in batch.signatures.iter().enumerate() {
        match facts.skipped.get(&format!("call{index}")) {
            Some(reason) => {
                assert!(reason.ends_with("compilers differ") && batch.is_odd(signature), "{index}: {reason}")
            }
            None => bound.push(index),
        }
    }
    project.write("random.rs", fs::read_to_string(path("calls/start.rs"))? + &rust::source(&batch, &bound))?;
    if let Err(error) = Build::new(&project, &[("random", project.path("random.rs"))])?.test("random", []) {
        let kept = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("random-{seed}.h"));
        fs::copy(project.path("random.h"), &kept)?;
        return Err(format!("{error}\nthe header is {}", kept.display()).into());
    }
    Ok(BATCH - bound.len())
}

//! A missing SDK must never pass for a success.

use std::env;
use std::process::{Command, Output};

use gpubind_tests::needs::{self, Outcome, trial};

const CHILD: &str = "GPUBIND_NEEDS_CHILD";

fn main() {
    if env::var_os(CHILD).is_some() {
        needs::run(vec![trial("absent", || Ok(needs::sdk("hip-0.0").map(drop)?))]);
    }
    needs::run(vec![
        trial("an_absent_sdk_is_ignored_with_the_reason", || {
            let output = run_child("hip-0,gpu")?;
            assert!(output.status.success());
            assert!(String::from_utf8(output.stdout)?.contains("ignored (needs hip-0.0: put it in .sdk/hip-0.0)"));
            Ok(())
        }),
        trial("an_absent_sdk_fails_when_it_is_required", || {
            let output = run_child("gpu, hip-0.0")?;
            assert!(!output.status.success());
            assert!(String::from_utf8(output.stdout)?.contains("GPUBIND_REQUIRE lists it"));
            Ok(())
        }),
    ])
}

fn run_child(required: &str) -> Outcome<Output> {
    Ok(Command::new(env::current_exe()?)
        .arg("--color=never")
        .env(CHILD, "1")
        .env("GPUBIND_REQUIRE", required)
        .output()?)
}

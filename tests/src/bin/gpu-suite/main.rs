//! Every scenario on the first GPU, in one program that needs only the vendor's driver and run-time compiler.

mod summary;

use gpubind_tests::needs::Outcome;
use gpubind_tests::{bridge, scenarios};
use libtest_mimic::Arguments;

fn main() -> Outcome {
    // For a machine that has no SDK to build it with.
    if std::env::args_os().nth(1).is_some_and(|argument| argument == "--build-bridge") {
        println!("{}", bridge::build()?.display());
        return Ok(());
    }
    let trials = scenarios::trials(&[], &[]);
    let conclusion = libtest_mimic::run(&Arguments::from_args(), trials);
    match summary::summary() {
        Ok(summary) => print!("{summary}"),
        Err(error) => eprintln!("the share of wrappers called is unknown: {error}"),
    }
    conclusion.exit()
}

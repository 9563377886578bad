//! Fused products. Each case reads its results on another stream than the library's.

mod eights;
#[path = "../../../runtime/examples/fused_layer.rs"]
mod fused_layer;
mod handles;
mod misuse;
mod products;
mod trial;

use std::process::Command;

use gpubind::{cublaslt, hipblaslt};
use gpubind_tests::families::{self, Case, Family};
use gpubind_tests::needs::Outcome;

const EXAMPLES: &[Case] = &[("real_example_agrees_with_the_host", |_| Ok(fused_layer::main()?))];

fn prepare(case: &str, child: &mut Command) -> Outcome {
    child.env(families::NULL_STREAM, "1");
    let switches = [
        ("simulated_timing", "GPUBIND_SIM_SLOW"),
        ("simulated_threads", "GPUBIND_SIM_RACE"),
        ("simulated_threads_of_an_old", "GPUBIND_SIM_OLD"),
        ("simulated_a_blocked", "GPUBIND_SIM_STUCK"),
    ];
    child.envs(switches.iter().filter(|it| case.starts_with(it.0)).map(|it| (it.1, "1")));
    Ok(())
}

fn main() -> Outcome {
    let family = Family {
        name: "matmul",
        cases: [products::CASES, misuse::CASES, handles::CASES, eights::CASES, EXAMPLES].concat(),
        simulated: ("hipblaslt-1.2", "libhipblaslt.so.1.2"),
        sources: &[],
        kernels: None,
        libraries: [hipblaslt::library(), cublaslt::library()],
        prepare,
    };
    families::main(&[family], &[])
}

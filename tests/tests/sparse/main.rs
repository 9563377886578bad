//! Sparse matrices. Each case reads its results on another stream than the library's.

mod algebra;
mod factors;
mod formats;
mod misuse;
#[path = "../math/reference/netlib.rs"]
#[expect(dead_code, reason = "only its products are needed here")]
mod netlib;
#[path = "../../../runtime/examples/preconditioned_gradient.rs"]
mod preconditioned_gradient;
mod recorded;
mod releases;
mod trial;

use gpubind::{cusparse, hipsparse};
use gpubind_tests::families::{self, Case, Family};
use gpubind_tests::needs::Outcome;

const EXAMPLES: &[Case] = &[("real_example_solves_its_system", |_| Ok(preconditioned_gradient::main()?))];

fn main() -> Outcome {
    let family = Family {
        name: "sparse",
        cases: [
            formats::CASES,
            algebra::CASES,
            factors::CASES,
            misuse::CASES,
            recorded::CASES,
            releases::CASES,
            EXAMPLES,
        ]
        .concat(),
        simulated: ("hipsparse-4.2", "libhipsparse.so.4.2"),
        sources: &[],
        kernels: None,
        libraries: [hipsparse::library(), cusparse::library()],
        prepare: |_, _| Ok(netlib::path().map(drop)?),
    };
    families::main(&[family], releases::HELPERS)
}

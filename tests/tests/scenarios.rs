//! Every scenario on simulated drivers, and on the first GPU if there is one.

fn main() {
    let releases = ["cuda-11.8", "cuda-13.0", "hip-5.2", "hip-5.7", "hip-6.2", "hip-7.1", "hip-7.15"];
    gpubind_tests::scenarios::main(&releases, &["cuda-13.0", "hip-7.1"])
}

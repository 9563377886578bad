//! Releases of the libraries other than the simulated one. Each is loaded by a child of its own.

use std::process::Command;
use std::{env, fs};

use gpubind::ErrorKind::Unsupported;
use gpubind::portable::Device;
use gpubind::portable::sparse::{Matrix, Sparse};
use gpubind_tests::cc::Cc;
use gpubind_tests::families::{CASE, Helper, Rig};
use gpubind_tests::needs::{self, Outcome};
use gpubind_tests::scenarios::rig::refused;
use gpubind_tests::{cases, sim};

cases![simulated_rocm_6_is_found_under_its_other_number, simulated_old_cusparse_is_given_no_unaligned_result];

pub const HELPERS: &[Helper] = &[("rocm_6_4", rocm_6_4), ("rocm_6_1", rocm_6_1), ("cuda_12_4", cuda_12_4)];

fn child(helper: &str) -> Outcome<Command> {
    let mut child = Command::new(env::current_exe()?);
    child.env(CASE, format!("simulated {helper}"));
    Ok(child)
}

fn simulated_rocm_6_is_found_under_its_other_number(_: &Rig) -> Outcome {
    const NAMED: &str = "GPUBIND_HIPSPARSE_LIBRARY";
    let (root, file) = (tempfile::tempdir()?, "libhipsparse.so.1.1.0.60404");
    let folder = root.path().join("lib");
    fs::create_dir(&folder)?;
    fs::copy(env::var(NAMED)?, folder.join(file))?;
    std::os::unix::fs::symlink(file, folder.join("libhipsparse.so.1"))?;
    for (helper, version) in [("rocm_6_4", "300200"), ("rocm_6_1", "300001")] {
        let mut child = child(helper)?;
        needs::stdout_of(
            child.env_remove(NAMED).env("ROCM_PATH", root.path()).env("GPUBIND_SIM_SPARSE_VERSION", version),
        )?;
    }
    Ok(())
}

fn rocm_6_4() -> Outcome {
    assert_eq!(Sparse::new(&Device::new(0)?.stream()?)?.version()?, 300_200);
    assert_eq!(gpubind::hipsparse::library().release()?.map(|it| (it.major, it.minor)), Some((3, 2)));
    Ok(())
}

fn rocm_6_1() -> Outcome {
    refused(Sparse::new(&Device::new(0)?.stream()?), Unsupported, &["ROCm 6.2 or later"]);
    Ok(())
}

fn simulated_old_cusparse_is_given_no_unaligned_result(_: &Rig) -> Outcome {
    let library = Cc::new(needs::repository().join("tests/sim/math/old_cusparse.c")).shared("libcusparse.so.12")?;
    let mut child = child("cuda_12_4")?;
    child.envs(sim::environment("cuda-12.4")?).env("GPUBIND_BACKEND", "cuda").env("GPUBIND_CUSPARSE_LIBRARY", library);
    needs::stdout_of(&mut child).map(drop)
}

fn cuda_12_4() -> Outcome {
    let stream = Device::new(0)?.stream()?;
    let (sparse, x, mut y) = (Sparse::new(&stream)?, stream.zeros::<f64>(1)?, stream.zeros::<f64>(3)?);
    let (a, b) = (sparse.csr(1, 1, &[0, 1], &[0], &[2.0])?, Matrix::row_major(&x, 1, 1));
    refused(sparse.spmv(1.0, &a, &x, 0.0, &mut y.slice_mut(1..2)?), Unsupported, &["`y`", "16 bytes"]);
    refused(
        sparse.spmm(1.0, &a, b, 0.0, Matrix::row_major(&mut y.slice_mut(1..)?, 1, 1)),
        Unsupported,
        &["`c`", "16 bytes"],
    );
    // An aligned one gets as far as the first function that this library lacks.
    refused(sparse.spmv(1.0, &a, &x, 0.0, &mut y.slice_mut(2..)?), Unsupported, &["cusparseCreateCsr"]);
    Ok(())
}

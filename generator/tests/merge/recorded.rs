//! The recorded releases of the vendors' libraries.

use std::collections::BTreeSet;
use std::path::Path;

use generator::facts::{self, Facts, Release};
use generator::resolve::sys::{SysPlan, SysType};

use crate::{Built, build_from};

fn recorded(library: &str) -> Vec<Facts> {
    facts::read_all(&Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("../spec/{library}/releases"))).unwrap()
}

fn build(releases: Vec<Facts>, published: &[Vec<Release>]) -> Built {
    let settings = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("../spec/{}/library.toml", releases[0].library));
    build_from(&settings, releases, published)
}

/// Checks that each item has one variant in the first release of its row, and another in the second.
fn assert_changes(library: &str, rows: &[(&str, &str, &str)], unchanged: &str) {
    let Built { api, errors, .. } = &build(recorded(library), &[]);
    assert_eq!(errors, "");
    let item = |name| [&api.functions, &api.types, &api.constants].into_iter().find_map(|it| it.get(name)).expect(name);
    let index = |release: &str| api.releases.iter().position(|facts| facts.release.to_string() == release).unwrap();
    for &(old, new, names) in rows {
        for name in names.split(' ') {
            let [before, after] = [old, new].map(|release| item(name).variant_at(index(release)).expect(name));
            assert_ne!(before, after, "{name} changed from {old} to {new}");
        }
    }
    for name in unchanged.split(' ') {
        assert_eq!(item(name).variants.iter().map(|it| it.span).collect::<Vec<_>>(), [api.all()], "{name}");
    }
}

#[test]
fn the_known_changes_of_hip_give_variants() {
    let rows = [
        (
            "5.2",
            "5.7",
            "hipGraphNodeType hipGraphNodeGetType hipMemAllocationProp hipMemCreate hipDeviceLmemResizeToMax",
        ),
        ("5.7", "6.2", "hipMemoryType hipDeviceProp_t hipGetDeviceProperties HIP_MEMCPY3D hipPointerGetAttributes"),
        ("6.4", "7.1", "hipLaunchAttributeValue hipDrvGraphAddMemsetNode hipDeviceGetTexture1DLinearMaxWidth"),
        ("6.0", "6.1", "hipExtModuleLaunchKernel"),
        ("6.1", "6.2", "hipMemPoolProps hipGraphKernelNodeSetAttribute"),
        ("7.0", "7.1", "hipDeviceAttribute_t hipDeviceGetAttribute"),
        ("7.1", "7.2", "hipLibraryLoadData hipLibraryLoadFromFile"),
    ];
    assert_changes("hip", &rows, "hipError_t hipMalloc hipFuncGetAttribute hipModuleLoadDataEx hipMallocArray");
}

/// The simulator is built on the older release's headers. What changed in `hipLibraryLoad*` is always null.
#[test]
fn headers_that_stand_in_for_a_later_hip_declare_nothing_that_it_changed() {
    let Built { api, .. } = &build(recorded("hip"), &[]);
    let index = |sdk| api.releases.iter().position(|facts| format!("hip-{}", facts.release) == sdk).unwrap();
    for (later, older) in gpubind_tests::sim::STAND_INS {
        let changed = api.functions.iter().filter(|(_, item)| {
            item.variant_at(index(older)).is_some_and(|variant| item.variant_at(index(later)) != Some(variant))
        });
        let unexpected =
            Vec::from_iter(changed.map(|(name, _)| name).filter(|name| !name.starts_with("hipLibraryLoad")));
        assert!(unexpected.is_empty(), "{older} to {later}: {unexpected:?}");
    }
}

#[test]
fn the_known_changes_of_the_cuda_driver_give_variants() {
    let rows = [
        ("11.8", "12.0", "CUdevice_attribute cuDeviceGetAttribute CUDA_KERNEL_NODE_PARAMS cuGraphAddKernelNode"),
        ("12.9", "13.0", "cuCtxCreate cuEventElapsedTime cuMemAdvise"),
        ("13.0", "13.5", "CUdevSmResource cuDeviceGetDevResource CUDA_HOST_NODE_PARAMS_v2"),
    ];
    assert_changes("cuda", &rows, "CUresult cuMemAlloc cuModuleLoadDataEx cuFuncGetAttribute CUmemLocation");
}

#[test]
fn the_known_changes_of_the_cuda_runtime_give_variants() {
    let rows = [("12.9", "13.0", "cudaDeviceProp cudaChooseDevice cudaMemAdvise cudaGraphAddDependencies")];
    assert_changes("cudart", &rows, "cudaError_t cudaMalloc cudaDeviceGetAttribute");
}

/// Between two recorded releases, whatever differs on them is `Unsupported`. A pool's options, a green context's
/// resources and a communicator's settings all change from one minor to the next.
#[test]
fn no_release_of_nvidias_driver_runtime_or_collectives_is_skipped() {
    for library in ["cuda", "cudart", "nccl"] {
        let releases = BTreeSet::from_iter(recorded(library).iter().map(|it| (it.release.major, it.release.minor)));
        for (&(major, minor), &next) in releases.iter().zip(releases.iter().skip(1)) {
            // No toolkit had the number 12.7.
            let step = if (major, minor) == (12, 6) { 2 } else { 1 };
            assert!(next.0 > major || next.1 == minor + step, "{library} skips the release after {major}.{minor}");
        }
    }
}

/// A line for everything that a program could rely on.
fn promises(plan: &SysPlan) -> BTreeSet<String> {
    let functions = plan.functions.iter().map(|it| {
        let params: Vec<_> = it.params.iter().map(|(_, ty)| ty).collect();
        format!("fn {} {} {params:?} {:?}", it.ident, it.symbol, it.returns)
    });
    let constants = plan.constants.iter().map(|it| format!("const {}: {} = {}", it.ident, it.item.ty, it.item.value));
    let types = plan.types.iter().flat_map(|ty| {
        let parts: Vec<_> = match &ty.item {
            SysType::Alias(target) | SysType::Reexport(target) => vec![format!("= {target}")],
            SysType::Opaque => vec!["opaque".to_owned()],
            SysType::Enum { repr, values } => {
                values.iter().map(|it| format!("{}: {repr} = {}", it.ident, it.item)).collect()
            }
            SysType::Record(record) => {
                record.fields.iter().map(|it| format!("{}: {} at {}", it.ident, it.ty, it.offset)).collect()
            }
        };
        parts.into_iter().map(|part| format!("type {} {part}", ty.ident))
    });
    functions.chain(constants).chain(types).collect()
}

#[test]
fn publishing_one_release_after_another_only_adds() {
    // The first order is the one in which HIP's were published.
    let hip: [&[usize]; 2] = [&[0, 1, 4, 6, 8, 9, 2, 3, 5, 7, 10, 11], &[6, 11, 7, 0, 8, 1, 4]];
    for (library, order) in [("hip", hip[0]), ("hip", hip[1]), ("cuda", &[0, 1, 2, 3, 4, 5])] {
        let all = recorded(library);
        let (mut releases, mut published, mut before) = (Vec::new(), Vec::new(), BTreeSet::new());
        for facts in order.iter().map(|&index| &all[index]) {
            releases.push(facts.clone());
            let after = promises(&build(releases.clone(), &published).plan);
            let lost: Vec<_> = before.difference(&after).collect();
            assert!(lost.is_empty() && after.len() > before.len(), "{library} {} lost {lost:#?}", facts.release);
            published.push(vec![facts.release]);
            before = after;
        }
    }
}

//! `diff`, on the recorded releases.

use gpubind_tests::needs::{self, Outcome};
use serde_json::Value;

use crate::harness::Project;

trials! {
    finds_the_known_changes_under_unchanged_names
    tells_respellings_and_additions_from_breaks
    counts_the_cuda_names_that_moved_to_new_symbols
    prints_markdown_with_breaks_first
    names_the_recorded_releases_when_one_is_not
}

fn run(args: &str) -> Outcome<String> {
    let spec = needs::repository().join("spec");
    let args = ["--spec", spec.to_str().ok_or("the checkout is not UTF-8")?, "diff"].into_iter().chain(args.split(' '));
    Ok(Project::new()?.run(&Vec::from_iter(args))?.stdout)
}

fn changes(step: &str) -> Outcome<Vec<Value>> {
    Ok(serde_json::from_str(&run(&format!("{step} --json"))?)?)
}

fn says(change: &Value, words: &str) -> bool {
    change["change"].as_str().is_some_and(|text| text.contains(words))
}

/// Asserts that each step has a change to each item with those words, and whether it is a break.
fn expect(abi: bool, steps: &[(&str, &[(&str, &str)])]) -> Outcome {
    for (step, expected) in steps {
        let changes = changes(step)?;
        for (item, words) in *expected {
            let own: Vec<_> = changes.iter().filter(|change| change["item"] == *item).collect();
            assert!(own.iter().any(|it| it["abi"] == abi && says(it, words)), "{step}: no {words:?} in {own:#?}");
        }
    }
    Ok(())
}

fn finds_the_known_changes_under_unchanged_names() -> Outcome {
    let hip_5 = [
        ("hipGraphNodeTypeKernel", "from 1 to 0"),
        ("hipMemAllocationProp", "`type` (16 to 0)"),
        ("hipMemCreate", "`hipMemAllocationProp`"),
        ("hipDeviceLmemResizeToMax", "from 22 to 16"),
    ];
    let hip_6 = [
        ("hipMemoryTypeHost", "from 0 to 1"),
        ("hipMemoryTypeDevice", "from 1 to 2"),
        ("hipMemoryTypeManaged", "from 4 to 3"),
        ("hipDeviceProp_t", "size 792 became 1472"),
        ("HIP_MEMCPY3D", "size 128 became 184"),
        ("hipPointerAttribute_t", "`memoryType`"),
        ("hipGetDeviceProperties", "renamed to `hipGetDevicePropertiesR0600`"),
        ("hipGLGetDevices", "removed"),
    ];
    let hip_7 = [
        ("hipLaunchAttributeValue", "size 32 became 64"),
        ("hipDrvGraphAddMemsetNode", "HIP_MEMSET_NODE_PARAMS"),
        ("hipDeviceGetTexture1DLinearMaxWidth", "signature"),
    ];
    let options = ["hipLibraryLoadData", "hipLibraryLoadFromFile"].map(|name| (name, "hipJitOption** jitOptions"));
    let cuda_12 = [
        ("CUDA_KERNEL_NODE_PARAMS", "size 56 became 72"),
        ("CU_DEVICE_ATTRIBUTE_CAN_USE_64_BIT_STREAM_MEM_OPS", "renumbered"),
        ("CU_DEVICE_ATTRIBUTE_CAN_USE_STREAM_WAIT_VALUE_NOR", "renumbered"),
    ];
    expect(
        true,
        &[
            ("hip 5.2 5.7", &hip_5),
            ("hip 5.7 6.2", &hip_6),
            ("hip 6.4 7.1", &hip_7),
            ("hip 7.1 7.2", &options),
            ("cuda 11.8 12.0", &cuda_12),
            ("cuda 13.0 13.5", &[("CUdevSmResource", "size 12 became 20")]),
            ("cudart 12.9 13.0", &[("cudaDeviceProp", "size 1032 became 1008"), ("cudaMemAdvise", "signature")]),
        ],
    )
}

fn tells_respellings_and_additions_from_breaks() -> Outcome {
    let hip = [
        ("hipDevicePrimaryCtxRelease", "deprecated"),
        ("hipGraphAddMemAllocNode", "added"),
        ("HIP_VERSION_MINOR", "2 to 7"),
    ];
    let cuda = [("CU_DEVICE_ATTRIBUTE_MAX", "144 to 148"), ("cuMemAdvise_v2", "still declared")];
    expect(false, &[("hip 5.2 5.7", &hip[1..]), ("hip 5.2 6.2", &hip[..1]), ("cuda 12.9 13.0", &cuda)])?;
    expect(false, &[("hip 6.4 7.1", &[("hipMemcpyHtoD", "void const* src")])])
}

fn counts_the_cuda_names_that_moved_to_new_symbols() -> Outcome {
    let moved = |step| Outcome::Ok(changes(step)?.iter().filter(|change| says(change, "` renamed to `")).count());
    assert_eq!([moved("cuda 11.8 12.0")?, moved("cuda 12.9 13.0")?], [13, 15]);
    Ok(())
}

fn prints_markdown_with_breaks_first() -> Outcome {
    let text = run("hip 7.1 7.2")?;
    assert!(text.starts_with("## hip 7.1 to 7.2\n\n### ABI breaks (2)\n\n- `hipLibraryLoadData`: "), "{text}");
    assert_eq!(run("hip 7.2 7.2")?, "## hip 7.2 to 7.2\n\nNo change.\n");
    Ok(())
}

fn names_the_recorded_releases_when_one_is_not() -> Outcome {
    let project = Project::new()?;
    project.refuses(&["diff", "hip", "5.2", "6.5"])?.says(&["hip 6.5 is not recorded", "7.2, 7.14"]);
    project.refuses(&["diff", "hipp", "5.2", "5.7"])?.says(&["did you mean `hip`?"]);
    project.untouched(&mut project.command(&["diff", "hip", "5", "5.7"]), 2)?.says(&["`5` is not a release"]);
    Ok(())
}

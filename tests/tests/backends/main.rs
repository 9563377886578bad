//! Devices, errors and run-time compilation, from one binary on real libraries and on every simulated release.

mod compile;
mod devices;
mod errors;
mod examples;
mod hiprtc;
mod info;
mod kernel_cache;
mod machine;
mod names;
mod nvrtc;
mod properties;
mod sources;
mod vendors;
mod watching;

use std::process::ExitCode;

use gpubind_tests::needs::{self, Outcome, trial};
use gpubind_tests::sim::{CUDA_RELEASES, HIP_RELEASES};
use machine::Machine::{self, Both, Bridged, BridgedSimulator, Gpu, Mixed, Neither, Real, Simulated};

type Case = (String, Machine, fn(Machine) -> Outcome);

/// Each of these functions on each of its group's machines.
macro_rules! cases {
    ($($machines:expr => $module:ident::{$($case:ident,)*})*) => {{
        let mut cases: Vec<Case> = Vec::new();
        $(for machine in $machines {$(
            let name = format!("{}::{}::{}", stringify!($module), stringify!($case), machine.release());
            cases.push((name, machine, $module::$case));
        )*})*
        cases
    }};
}

fn simulated() -> impl Iterator<Item = Machine> {
    HIP_RELEASES.into_iter().chain(CUDA_RELEASES).map(Simulated)
}

fn cases() -> Vec<Case> {
    let (hip, cuda) = (Simulated("hip-7.1"), Simulated("cuda-13.0"));
    let (with_hiprtc, with_nvrtc) = (Mixed("hip-6.3", "hip-6.3"), Mixed("cuda-13.0", "cuda-13.0"));
    let with_old_nvrtc = Mixed("cuda-12.4", "cuda-12.4");
    cases! {
        [Real("hip-5.2"), Real("hip-6.3")] => hiprtc::{
            the_runtime_tells_its_release_and_that_it_has_no_device,
            a_template_with_a_header_and_a_macro_compiles_for_gfx90a,
            an_unknown_architecture_is_an_error,
            wrong_source_gives_the_log,
            a_family_of_architectures_is_an_error_on_these_releases,
            what_would_crash_or_escape_is_refused,
        }
        [with_hiprtc] => hiprtc::{
            the_bitcode_of_two_programs_links,
            source_with_a_constructor_is_not_loaded,
        }
        [Real("cuda-12.4"), Real("cuda-13.0")] => nvrtc::{
            a_template_with_a_header_and_a_macro_compiles_to_ptx_and_machine_code,
            an_unknown_architecture_or_option_is_an_error,
            wrong_source_gives_the_log,
            a_compilation_can_be_cancelled_where_the_release_allows,
        }
        [with_old_nvrtc, with_nvrtc] => nvrtc::{
            headers_on_disk_may_have_a_byte_order_mark,
        }
        [with_hiprtc, with_nvrtc] => compile::{
            headers_folders_and_macros_reach_the_compiler,
            a_mistaken_option_is_an_error_that_names_it,
            deep_sources_compile_on_a_thread_with_a_small_stack,
        }
        [hip, cuda] => errors::{
            a_failed_call_tells_the_vendors_words_and_the_callers_line,
            every_kind_of_wrapper_points_at_its_caller,
            a_failed_compilation_carries_the_log,
        }
        [hip, cuda] => watching::{
            a_workload_with_waits,
            a_workload_with_names,
        }
        [Both] => errors::{
            an_error_is_one_word_and_crosses_threads,
        }
        [Both] => vendors::{
            cuda_is_listed_before_hip,
            the_environment_picks_a_vendor,
            a_vendor_without_devices_is_passed_over,
            a_pci_address_is_looked_up_with_each_vendor,
            work_alternates_between_vendors,
            mixing_two_vendors_is_an_error,
            arrays_textures_and_graphs_refuse_the_other_vendor,
            the_vendors_own_object_is_one_call_away,
            what_one_vendor_lacks_is_unsupported,
        }
        [Neither] => vendors::{
            the_error_says_what_was_tried_for_each,
        }
        [Mixed("hip-5.2", "hip-5.2"), with_hiprtc, with_old_nvrtc, with_nvrtc] => sources::{
            either_vendors_includes_and_the_devices_warp_size_compile,
            a_header_of_the_users_goes_before_a_stand_in,
            the_standard_headers_need_no_options,
        }
        [with_nvrtc] => sources::{
            the_cxx_library_of_cuda_13_is_found_beside_its_headers,
        }
        [with_hiprtc, with_nvrtc] => sources::{
            the_symbols_of_names_come_from_the_compiler_and_from_the_cache,
        }
        [with_old_nvrtc, with_nvrtc] => sources::{
            half_precision_says_which_headers_to_install,
        }
        [hip, cuda] => sources::{
            without_a_compiler_the_error_says_what_to_install,
        }
        [hip, cuda] => kernel_cache::{
            each_input_of_a_compilation_has_its_own_entry,
            another_build_of_the_compiler_compiles_again,
        }
        [with_hiprtc, with_old_nvrtc, with_nvrtc] => kernel_cache::{
            a_header_that_changes_or_appears_is_noticed_however_it_is_reached,
            a_header_that_is_included_after_a_byte_order_mark_is_noticed,
        }
        [with_nvrtc] => kernel_cache::{
            the_time_of_day_is_never_served_from_disk,
        }
        [with_hiprtc] => kernel_cache::{
            what_the_assembler_reads_is_not_cached,
        }
        [cuda] => kernel_cache::{
            a_header_that_is_saved_meanwhile_leaves_no_entry,
            an_entry_of_the_first_release_stays_whole_and_does_no_harm,
            a_damaged_entry_is_replaced,
            the_cache_is_private_or_unused,
            the_cache_drops_what_was_used_longest_ago_and_can_be_off,
            processes_share_one_small_cache,
            a_tunable_comes_from_the_environment_or_is_refused,
        }
        [hip] => sources::{
            a_driver_error_is_not_taken_for_an_unknown_architecture,
        }
        [with_hiprtc, with_nvrtc] => examples::{
            every_kernel_compiles_for_each_device,
        }
        simulated() => devices::{
            each_device_tells_its_identity_and_compute_mode,
            flags_keep_their_meaning,
            streams_and_events_tell_their_state_and_time,
        }
        HIP_RELEASES.map(Simulated) => properties::{
            every_field_of_hip_is_right,
            no_attribute_writes_more_than_an_int,
        }
        CUDA_RELEASES.map(Simulated) => properties::{
            cuda_fills_the_same_fields_from_attributes,
        }
        simulated() => properties::{
            attributes_are_found_by_meaning,
        }
    }
}

/// The cases that start a child themselves, or need none.
fn outer_cases() -> Vec<Case> {
    cases! {
        [Both] => info::{
            libraries_and_devices_are_listed,
            the_self_test_fails_where_a_check_does,
        }
        [Simulated("hip-7.1"), Simulated("cuda-13.0")] => watching::{
            the_trace_has_each_call_and_each_added_wait_with_its_buffer,
            the_trace_is_off_for_0_and_another_value_is_refused,
            a_tool_hears_ranges_marks_and_the_names_of_streams,
        }
        [Neither] => names::{
            portable_has_what_both_vendors_have_and_no_more,
        }
        [Neither] => examples::{
            every_example_of_the_default_features_is_listed,
        }
        [Neither] => info::{
            each_failure_to_load_is_explained,
            a_wrong_argument_gives_the_usage,
        }
        [Real("hip-5.2"), Real("hip-6.3")] => info::{
            a_real_library_tells_that_it_has_no_device,
        }
        [Both, Simulated("hip-5.2"), Gpu, Bridged, BridgedSimulator] => info::{
            the_self_test_passes,
        }
    }
}

fn main() -> Outcome<ExitCode> {
    match std::env::var(machine::CASE).as_deref() {
        Ok(info::NAME) => Ok(info::program::main()),
        Ok(name) if let Some(example) = examples::main_of(name) => example(),
        Ok(name) => {
            let (_, machine, body) = cases().into_iter().find(|case| case.0 == name).ok_or("no such case")?;
            body(machine).map(|()| ExitCode::SUCCESS)
        }
        Err(_) => {
            let cases = cases().into_iter().map(|(name, machine, _)| {
                trial(name.clone(), move || machine.run(&name, &[]).map(|printed| assert_eq!(printed, "")))
            });
            let outer = outer_cases().into_iter().map(|(name, machine, body)| trial(name, move || body(machine)));
            needs::run(cases.chain(outer).chain(examples::trials()).collect())
        }
    }
}

//! Attributes and pragmas. A declaration is left out unless each of its attributes is known to do no harm.
//!
//! Clang prints the attributes that it knows. Those that it does not, such as GCC's own, it drops with a warning.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::LazyLock;

use memchr::memmem;

use super::text::{self, is_word};
use super::types::Expressed;
use crate::clang::{Cursor, CursorKind, File, Ty, Unit};

/// Attributes that change a layout, a type or a symbol, where the scan reads the outcome from clang.
const READ: &str = "abi_tag address_space aligned cdecl ext_vector_type gnu_inline internal_linkage mode ms_struct \
    no_unique_address overloadable packed sysv_abi transparent_union vector_size visibility \
    intel_ocl_bicc ms_abi preserve_all preserve_most preserve_none regcall swiftasynccall swiftcall vectorcall";

/// Attributes that x86-64 Linux ignores, in every compiler.
const OTHER_TARGETS: &str = "callee_pop_aggregate_return dllexport dllimport fastcall long_call longcall pcs regparm \
    short_call shortcall sseregparm stdcall thiscall";

/// Attributes that only serve warnings, optimisation or the code of the function's own body.
const HARMLESS: &str = "access acquire_capability acquire_handle acquire_shared_capability acquired_after \
    acquired_before align_value alloc_align alloc_size always_inline analyzer_noreturn annotate argument_with_type_tag \
    artificial assert_capability assert_exclusive_lock assert_shared_capability assert_shared_lock assume_aligned \
    availability btf_decl_tag btf_type_tag callback capability cf_audited_transfer cf_consumed cf_returns_not_retained \
    cf_returns_retained cf_unknown_transfer cold common const constructor convergent counted_by counted_by_or_null \
    deprecated designated_init destructor diagnose_as_builtin diagnose_if disable_sanitizer_instrumentation \
    disable_tail_calls enum_extensibility exclusive_lock_function exclusive_locks_required exclusive_trylock_function \
    expected_throw externally_visible fd_arg fd_arg_read fd_arg_write flag_enum flatten force_align_arg_pointer format \
    format_arg format_matches function_return guarded_by guarded_var hot indirect_branch leaf lifetime_capture_by \
    lifetimebound lock_returned lockable locks_excluded malloc may_alias maybe_unused min_vector_width minsize \
    no_address_safety_analysis no_builtin no_icf no_instrument_function no_profile_instrument_function no_reorder \
    no_sanitize no_sanitize_address no_sanitize_coverage no_sanitize_memory no_sanitize_thread no_sanitize_undefined \
    no_split_stack no_stack_limit no_stack_protector no_thread_safety_analysis nocf_check noclone nocommon nodebug \
    noderef nodiscard noduplicate noescape noinit noinline noipa nomerge nonallocating nonblocking nonnull \
    nonnull_if_nonzero nonstring noplt noreturn Noreturn not_tail_called nothrow null_terminated_string_arg optimize \
    optnone ownership_holds ownership_returns ownership_takes patchable_function_entry pointer_with_type_tag \
    preferred_type pt_guarded_by pt_guarded_var pure release_capability release_generic_capability release_handle \
    release_shared_capability reproducible requires_capability requires_shared_capability retain returns_nonnull \
    scoped_lockable section sentinel shared_capability shared_lock_function shared_locks_required \
    shared_trylock_function simd sized_by sized_by_or_null stack_protect strict_flex_array swift_attr swift_name \
    swift_newtype swift_private swift_wrapper tainted_args tls_model try_acquire_capability \
    try_acquire_shared_capability type_tag_for_datatype type_visibility unlock_function unsafe_buffer_usage \
    unsequenced unused use_handle used warn_if_not_aligned warn_unused warn_unused_result warning weak weak_import \
    zero_call_used_regs";

/// Functions that compilers know by name to return twice. Rust cannot call such a function.
const RETURN_TWICE: [&str; 5] = ["setjmp", "sigsetjmp", "savectx", "vfork", "getcontext"];

/// The ways in which a header can switch off the warning about an unknown attribute.
const SILENCERS: [&str; 3] = ["-Wattributes", "-Wunknown-attributes", "-Weverything"];

/// GCC's pragma that turns the bytes of each field round. Clang does not know it.
const BYTE_ORDER: &str = "scalar_storage_order";

/// What clang dropped from one unit.
pub struct Attributes<'u> {
    /// Each attribute that may do harm, with its file and offset.
    unknown: Vec<(String, File<'u>, usize)>,
    /// Where records are big-endian. `None` stands for everywhere.
    reversed: Vec<Option<(File<'u>, Range<usize>)>>,
}

impl<'u> Attributes<'u> {
    pub fn read(unit: &'u Unit) -> Self {
        let (mut unknown, mut reversed) = (Vec::new(), Vec::new());
        for warning in unit.warnings() {
            let Some(position) = warning.position else { continue };
            let (file, offset) = (position.file, position.offset());
            if let Some((name, _)) =
                warning.message.strip_prefix("unknown attribute '").and_then(|it| it.split_once('\''))
            {
                unknown.extend(
                    Some(plain(name)).filter(|name| !is_known(name)).map(|name| (name.to_owned(), file, offset)),
                );
            } else if warning.message.starts_with("unknown pragma") {
                reversed.extend(big_endian(file, offset));
            }
        }
        Self { unknown, reversed }
    }

    /// Whether all that is written on a declaration, and on its parameters, is accounted for.
    pub fn check(&self, cursor: Cursor<'u>) -> Expressed<()> {
        let is_function = cursor.kind() == CursorKind::Function;
        if cursor.has_attributes() || is_function && cursor.parameters().iter().any(|it| it.has_attributes()) {
            check_printed(&cursor.printed())?;
        }
        if is_function && RETURN_TWICE.contains(&cursor.name().trim_start_matches('_')) {
            return Err("returns twice".into());
        }
        if self.unknown.is_empty() && self.reversed.is_empty() {
            return Ok(());
        }
        let Some((file, extent)) = cursor.extent() else { return Ok(()) };
        let is_reversed = |region: &Option<(File<'_>, Range<usize>)>| {
            region.as_ref().is_none_or(|(other, range)| other.id() == file.id() && range.contains(&extent.start))
        };
        if matches!(cursor.kind(), CursorKind::Struct | CursorKind::Union) && self.reversed.iter().any(is_reversed) {
            return Err(format!("may be under `#pragma {BYTE_ORDER}`"));
        }
        // An extent leaves out the attributes before and after it, but no `;` parts them from it.
        let belongs = |offset: usize| {
            let between = if offset < extent.start { offset..extent.start } else { extent.end.min(offset)..offset };
            text::code(file.contents().get(between).unwrap_or_default()).all(|(_, byte)| byte != b';')
        };
        let found = self.unknown.iter().find(|(_, other, offset)| other.id() == file.id() && belongs(*offset));
        found.map_or(Ok(()), |(name, ..)| Err(refusal(name)))
    }
}

/// Like [`Attributes::check`], for the attributes that are part of a function's type.
pub fn check_function_type(function: Ty<'_>) -> Expressed<()> {
    check_printed(&function.canonical().spelling())
}

/// Whether a declaration has the attribute `name`.
pub fn has(cursor: Cursor<'_>, name: &str) -> bool {
    cursor.has_attributes() && names(&cursor.printed()).any(|it| it == name)
}

/// The text of a header in which nothing switches off the warning about an unknown attribute, if something did.
pub fn unsilenced(text: &[u8]) -> Option<Vec<u8>> {
    let mut changed = None;
    for at in memmem::find_iter(text, "\"-W").map(|quote| quote + 1) {
        if SILENCERS.iter().any(|flag| text[at..].starts_with(flag.as_bytes())) {
            // That is a warning which does not exist, and every offset stays.
            changed.get_or_insert_with(|| text.to_vec())[at + 2] = b'_';
        }
    }
    changed
}

/// The region that the unknown pragma at `offset` makes big-endian, if it may be such a one.
fn big_endian(file: File<'_>, offset: usize) -> Option<Option<(File<'_>, Range<usize>)>> {
    let (text, finder) = (file.contents(), memmem::Finder::new(BYTE_ORDER));
    let Some(rest) = text.get(offset..)?.strip_prefix(BYTE_ORDER.as_bytes()) else {
        // A macro hides which pragma it is.
        let is_big = |at: usize| text[at + BYTE_ORDER.len()..].trim_ascii_start().starts_with(b"big");
        let line = text[..offset].rsplit(|byte| *byte == b'\n').next()?;
        return (!line.trim_ascii_start().starts_with(b"#") && finder.find_iter(text).any(is_big)).then_some(None);
    };
    let start = text.len() - rest.len();
    let length = finder.find(rest).filter(|&length| memmem::find(&rest[..length], b"include").is_none());
    rest.trim_ascii_start().starts_with(b"big").then(|| length.map(|length| (file, start..start + length)))
}

fn check_printed(printed: &str) -> Expressed<()> {
    names(printed).find(|name| !is_known(name)).map_or(Ok(()), |name| Err(refusal(name)))
}

/// The attributes in what clang printed. It gives each its own brackets.
fn names(printed: &str) -> impl Iterator<Item = &str> {
    let has_any = printed.contains("__attribute__") || printed.contains("[[") || printed.contains("__declspec");
    let code = text::code(if has_any { printed.as_bytes() } else { &[] });
    code.filter(|(_, byte)| matches!(byte, b'_' | b'[')).filter_map(|(at, _)| {
        let rest = ["__attribute__((", "[[", "__declspec("].iter().find_map(|open| printed[at..].strip_prefix(open))?;
        rest.trim_start().split(|c| !is_word(c) && c != ':').next().map(plain)
    })
}

/// `packed` for `gnu::__packed__`.
fn plain(name: &str) -> &str {
    name.rsplit(':').next().unwrap_or(name).trim_matches('_')
}

fn is_known(name: &str) -> bool {
    static KNOWN: LazyLock<HashSet<&str>> =
        LazyLock::new(|| [READ, OTHER_TARGETS, HARMLESS].iter().flat_map(|names| names.split(' ')).collect());
    KNOWN.contains(name)
}

fn refusal(name: &str) -> String {
    format!("has the attribute `{name}`, whose effect is not bound")
}

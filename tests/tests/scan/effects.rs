//! What changes a call, a layout, a symbol or the meaning of a name is honoured, or leaves that item out by name.

use generator::facts::{Definition, Facts, Integer, Primitive, Type, Value};
use gpubind_tests::needs::{Outcome, trial};
use libtest_mimic::Trial;

use crate::{LIBCLANGS, folder, scan};

pub fn trials() -> Vec<Trial> {
    macro_rules! trials {
        ($($name:ident)*) => {
            LIBCLANGS.into_iter().flat_map(|version| {
                [$(trial(format!("{}_with_libclang_{version}", stringify!($name)), move || $name(version))),*]
            })
        };
    }
    let all = trials! {
        what_cannot_be_honoured_is_left_out_alone
        harmless_attributes_leave_nothing_out
        each_directive_gives_its_symbol
        a_name_has_the_value_that_c_sees
    };
    all.collect()
}

fn facts(version: &str, header: &str) -> Outcome<Facts> {
    let files = [("api.h", header), ("other.h", "#define from_other 9\nint relabelled(void) __asm__(\"label_2\");")];
    scan(version, "headers = ['api.h']\nomit = ['omitted']", folder(&files)?.path())
}

/// Each line declares `bad`, which must be left out for a reason with those words.
const LEFT_OUT: &[(&str, &str)] = &[
    ("int bad(void) __attribute__((from_the_future));", "`from_the_future`"),
    ("__attribute__((__from_the_future__(1))) /* ; */ extern\nint bad(void);", "`from_the_future`"),
    ("#define MARK __attribute__((unheard_of))\nint bad(void) /* ; */ MARK;", "`unheard_of`"),
    ("int bad(int a __attribute__((unheard_of)));", "`unheard_of`"),
    ("int bad(void) __attribute__((unheard_of)); int bad(void);", "`unheard_of`"),
    ("#pragma GCC diagnostic ignored \"-Wattributes\"\nint bad(void) __attribute__((unheard_of));", "`unheard_of`"),
    ("#pragma GCC diagnostic error \"-Wunknown-pragmas\"\n#pragma x\nextern int bad __attribute__((x));", "`x`"),
    ("#pragma GCC system_header\nint bad(void) __attribute__((symver(\"bad@V1\")));", "`symver`"),
    ("struct __attribute__((scalar_storage_order(\"big-endian\"))) bad { int a; };", "`scalar_storage_order`"),
    ("typedef struct { int a; } __attribute__((scalar_storage_order(\"big-endian\"))) bad;", "`scalar_storage_order`"),
    ("typedef char bad __attribute__((hardbool(1, 2)));", "`hardbool`"),
    (
        "#pragma scalar_storage_order big-endian\nstruct bad { int a; };\n#pragma scalar_storage_order default",
        "scalar_storage_order",
    ),
    ("int bad(void *const p __attribute__((pass_object_size(0))));", "`pass_object_size`"),
    ("typedef void (*bad)(int) __attribute__((no_caller_saved_registers));", "`no_caller_saved_registers`"),
    ("int bad(void) __attribute__((returns_twice));", "`returns_twice`"),
    ("int bad(void) __attribute__((target(\"no-sse\")));", "`target`"),
    ("int bad(void) __attribute__((unavailable));", "`unavailable`"),
    ("int bad(void) __attribute__((preserve_most));", "calling convention"),
    ("int bad(int __seg_gs *p);", "address space"),
    ("typedef enum { A } __attribute__((aligned(8))) bad;", "alignment"),
    ("typedef struct { long a[3]; } s __attribute__((aligned(4))); void bad(s value);", "alignment"),
    ("typedef union { char a; _Bool b; } u __attribute__((transparent_union)); void bad(u value);", "transparent"),
    ("struct s { float a; int : 8; }; struct s bad(void);", "compilers differ"),
    ("union u { float a; int : 0; }; void bad(union u);", "compilers differ"),
    ("struct s { float a; int b[]; }; typedef void (*bad)(struct s);", "compilers differ"),
    ("int bad(void) __attribute__((visibility(\"hidden\")));", "not exported"),
    ("#pragma GCC visibility push(hidden)\nextern int bad;\n#pragma GCC visibility pop", "not exported"),
    ("register unsigned long bad __asm__(\"rsp\");", "not exported"),
    ("int bad(void); int bad(void) /* here */ { return 1; }", "defined in the header"),
    ("int bad = 3;", "defined in the header"),
    ("int bad(void); __asm__(\".set bad, other\");", "assembly"),
    ("int bad(void); __asm__(\".text\\n\\tbad = other\\n\");", "assembly"),
    ("int bad(int), other(int);\n#define bad other", "hidden by a macro"),
    ("int bad(int), other(int, int);\n#define bad(a) other(a, 0)", "hidden by a macro"),
    ("int bad(int, int);\n#define bad(a, b) bad(b, a)", "hidden by a macro"),
    ("int bad(int);\n#define bad(a) bad((a) + 1)", "hidden by a macro"),
    ("extern int bad; int *other(void);\n#define bad (*other())", "hidden by a macro"),
    ("enum e { bad };\n#define bad", "hidden by a macro"),
    ("typedef int bad;\n#define bad long", "hidden by a macro"),
    ("#define bad ((long)\"text\")", "address of a string"),
    ("static const char bad[2] = \"ab\";", "without its NUL"),
];

fn what_cannot_be_honoured_is_left_out_alone(version: &str) -> Outcome {
    for (line, words) in LEFT_OUT {
        let facts = facts(version, &format!("int before(void);\n{line}\nint after(void);\nstruct fine {{ int a; }};"))?;
        assert!(facts.skipped.get("bad").is_some_and(|it| it.contains(words)), "{line}: {:?}", facts.skipped);
        let is_usable = facts.types.get("bad").is_some_and(|decl| decl.definition != Definition::Opaque {});
        assert!(!is_usable && !facts.functions.contains_key("bad") && !facts.data.contains_key("bad"), "{line}");
        assert!(facts.functions.contains_key("before") && facts.functions.contains_key("after"), "{line}");
        assert!(!facts.skipped.contains_key("fine"), "{line}");
    }
    assert_eq!(facts(version, "int _setjmp(void *);")?.skipped["_setjmp"], "returns twice");
    let open_ended = facts(version, "_Pragma(\"scalar_storage_order big-endian\") struct bad { int a; };")?;
    assert!(open_ended.skipped.contains_key("bad"));
    Ok(())
}

fn harmless_attributes_leave_nothing_out(version: &str) -> Outcome {
    let header = r#"
        int a(const char *, ...) __attribute__((format(printf, 1, 2), __nonnull__(1), warn_unused_result, weak));
        int b(char *) __attribute__((access(write_only, 1), noipa, deprecated("see __attribute__((other))")));
        _Noreturn void __attribute__((stdcall, dllimport, sysv_abi, visibility("protected"))) c(void);
        typedef union { int *a; long *b; } either __attribute__((transparent_union));
        int d(either);
        int e(int, char *);
        #define e(n, text) ((n) ? (e)((n), (char *)(text)) : 0)
        int f(int);
        #define f(n) 0
        #undef f
        int omitted(int);
        #define omitted(n) 0
        __asm__(".weak a");
        #pragma of_another_compiler"#;
    let facts = facts(version, header)?;
    assert!(facts.functions.keys().eq(["a", "b", "c", "d", "e", "f", "omitted"]), "{:?}", facts.skipped);
    assert!(facts.skipped.is_empty(), "{:?}", facts.skipped);
    Ok(())
}

fn each_directive_gives_its_symbol(version: &str) -> Outcome {
    let header = r#"
        #define VERSION(name, version) __asm__(".symver " #name ", " #name "@" version)
        int by_macro(void); VERSION(by_macro, "V_1.2");
        int first(void), labelled(void) __asm__("label");
        extern int variable;
        __asm__(".symver first,other@@@V2\n\t.symver label, label@V3; .symver variable, variable@V4");
        #pragma redefine_extname redefined redefined_2
        int redefined(void);
        int relabelled(void);
        #include <other.h>"#;
    let facts = facts(version, header)?;
    let symbols = facts.functions.values().map(|it| &it.symbol).chain(facts.data.values().map(|it| &it.symbol));
    let expected = ["by_macro@V_1.2", "other@V2", "label@V3", "redefined_2", "label_2", "variable@V4"];
    assert_eq!(Vec::from_iter(symbols.flatten()), expected);
    Ok(())
}

fn a_name_has_the_value_that_c_sees(version: &str) -> Outcome {
    let header = "
        enum kind { KIND_A, KIND_MAX, SAME = 7, from_other };
        #define KIND_MAX (KIND_MAX - 1)
        #define SAME 7
        enum { UNNAMED = 1 };
        #define UNNAMED 2
        static const int STATIC = 1;
        #define STATIC 3
        const int DEFINED = 4;
        #define QUOTE(x) #x
        #define TEXT(x) QUOTE(x)
        #define COMPILER TEXT(__GNUC__)
        typedef int int64_t;
        extern int64_t narrow;
        #include <other.h>";
    let facts = facts(version, header)?;
    let values = Vec::from_iter(facts.constants.iter().map(|(name, it)| (name.as_str(), it.value.clone())));
    let expected = [("DEFINED", 4), ("KIND_MAX", 0), ("STATIC", 3), ("UNNAMED", 2)];
    assert_eq!(values, expected.map(|(name, value)| (name, Value::Integer(Integer::Positive(value)))));
    let Definition::Enum(kind) = &facts.types["kind"].definition else { return Err("`kind` is an enum".into()) };
    assert!(kind.values.iter().map(|(name, _)| name).eq(["KIND_A", "SAME"]) && facts.skipped.keys().eq(["from_other"]));
    assert_eq!(*facts.canonical(&facts.data["narrow"].ty), Type::Primitive(Primitive::Int));
    Ok(())
}

//! What the importer refuses. The driver's tests run `checks.ll`.

use planum_ir::{FunctionFlags, GlobalKind};
use planum_llvm::{Needs, import};
use planum_target::{OptLevel, Rules, StackProtector};

#[track_caller]
fn check_error(source: &str, line: usize, message: &str) {
    let error = import(source.as_bytes()).map(drop).unwrap_err();
    assert!(
        error.line == line && error.message.contains(message),
        "{error:?}"
    );
}

#[test]
fn what_is_not_supported_is_named_at_its_line() {
    check_error(
        "define void @f() {\n  call void @llvm.x86.sse2.pause()\n  ret void\n}",
        2,
        "'llvm.x86.sse2.pause'",
    );
    check_error("\n@h = global half 0xH0000", 2, "the type 'half'");
    check_error(
        "target triple = \"riscv64-unknown-linux-gnu\"",
        1,
        "'riscv64-unknown-linux-gnu'",
    );
    check_error(
        "attributes #0 = { nounwind \"interrupt\"=\"eic\" }",
        1,
        "'interrupt'",
    );
    check_error("declare win64cc void @f()", 1, "'win64cc'");
}

#[test]
fn what_changes_the_convention_or_hardens_is_refused_if_not_obeyed() {
    let function = |attributes: &str| format!("define void @f() {attributes} {{\n  ret void\n}}");
    check_error(&function("alignstack(64)"), 1, "'alignstack'");
    check_error(&function("noimplicitfloat"), 1, "'noimplicitfloat'");
    check_error(&function(r#""target-features"="+cx8,-sse""#), 1, "'-sse'");
    check_error(&function(r#""use-soft-float"="true""#), 1, "soft-float");
    check_error("declare coldcc void @f()", 1, "'coldcc'");
    let flags = "!llvm.module.flags = !{!0}\n!0 = !{i32 8, !\"cf-protection-branch\", i32 1}";
    check_error(flags, 2, "'cf-protection-branch'");
}

#[test]
fn three_results_may_not_cross_modules() {
    let function = |linkage: &str| {
        format!(
            "define {linkage} {{ i64, i64, i64 }} @f() {{\n  ret {{ i64, i64, i64 }} zeroinitializer\n}}"
        )
    };
    check_error(&function(""), 1, "more than two registers");
    assert!(import(function("internal").as_bytes()).is_ok());
}

#[test]
fn attributes_become_the_options_of_a_function() {
    let source = r#"
define ptr @f(ptr %p) sspstrong #0 {
  %q = getelementptr i8, ptr %p, i64 8
  ret ptr %q
}
attributes #0 = { optnone null_pointer_is_valid "probe-stack"="inline-asm" }"#;
    let options = import(source.as_bytes()).unwrap().module.functions[0].options;
    assert_eq!(options.level, Some(OptLevel::O0));
    assert_eq!(options.stack_protector, Some(StackProtector::Strong));
    assert!(
        options
            .rules
            .contains(Rules::KEEP_NULL_CHECKS | Rules::PROBE_STACK | Rules::WRAPPING_POINTERS)
    );
}

#[test]
fn module_flags_say_what_the_code_must_be_fit_for() {
    let source = r#"
target triple = "mipsel-linux-gnu"
define void @replaceable() "use-soft-float"="true" {
  ret void
}
define dso_local void @fixed() {
  ret void
}
!llvm.module.flags = !{!0, !1}
!0 = !{i32 8, !"PIC Level", i32 2}
!1 = !{i32 1, !"SemanticInterposition", i32 1}
!2 = !{i32 7, !"PIE Level", i32 2}"#;
    let imported = import(source.as_bytes()).unwrap();
    assert_eq!(
        imported.needs,
        Needs {
            shared_library: true,
            soft_float: true,
            ..Needs::default()
        }
    );
    let is_opaque = |index: usize| {
        let global = &imported.module.globals[imported.module.functions[index].id];
        matches!(&global.kind, GlobalKind::Function(info) if info.flags.contains(FunctionFlags::OPAQUE))
    };
    assert!(is_opaque(0) && !is_opaque(1));
}

#[test]
fn malformed_text_is_refused() {
    check_error("define i32 @f() {\n  ret i32 %x\n}", 2, "%x is not defined");
    check_error(
        "define i32 @f(i64 %x) {\n  ret i32 %x\n}",
        2,
        "%x has another type",
    );
    check_error(
        "%t = type { %t }\n@v = global %t zeroinitializer",
        1,
        "holds itself",
    );
    check_error(
        &format!("@v = global {}", "[1 x ".repeat(100_000)),
        1,
        "nesting",
    );
    check_error(
        "@v = global { [99999999999 x i8], i8 } { [99999999999 x i8] zeroinitializer, i8 1 }",
        1,
        "too large",
    );
}

/// Words of the text are swapped, dropped and repeated. `FUZZ_ROUNDS` makes it run longer.
#[test]
fn damaged_text_never_causes_a_panic() {
    let words: Vec<&str> = include_str!("checks.ll")
        .split_inclusive([' ', '\n', ',', '(', ')'])
        .collect();
    let mut state = 1u64;
    let mut random = |below: usize| {
        state = state
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1);
        (state >> 33) as usize % below
    };
    let types = [
        "i1 ",
        "i7 ",
        "i64 ",
        "i128 ",
        "i300 ",
        "ptr ",
        "double ",
        "x86_fp80 ",
        "<2 x i8> ",
        "<3 x ptr> ",
        "{} ",
        "void ",
    ];
    let mut sound = 0;
    for round in 0..std::env::var("FUZZ_ROUNDS").map_or(3000, |rounds| rounds.parse().unwrap()) {
        let mut damaged = words.clone();
        let at = random(words.len());
        match random(4) {
            0 => damaged[at] = "",
            1 => damaged[at] = words[random(words.len())],
            _ => {
                let old = words[at..].iter().find(|word| word.starts_with('i'));
                let new = types[random(types.len())];
                for word in damaged[at..]
                    .iter_mut()
                    .take(40)
                    .filter(|word| Some(&**word) == old)
                {
                    *word = new;
                }
            }
        }
        let triple = ["x86_64-linux-gnu", "mips-linux-gnu"][round % 2];
        let module =
            import(format!("target triple = \"{triple}\"\n{}", damaged.concat()).as_bytes());
        sound += usize::from(
            module.is_ok_and(|imported| planum_ir::verify_module(&imported.module).is_ok()),
        );
    }
    assert!(sound > 100, "nearly every text was refused");
}

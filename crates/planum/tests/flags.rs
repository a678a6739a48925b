//! Flags and environment variables whose effect only shows in a whole build.

mod common;

use common::{PLANUM, Scratch};

const EMPTY_MAIN: (&str, &str) = ("main.c", "int main(void) { return 0; }\n");
const LOUD_LINKER: (&str, &str) = ("tools/ld", "#!/bin/sh\necho ran\nexec ld \"$@\"\n");

#[test]
fn names_after_param_and_mtune_are_checked() {
    let scratch = Scratch::with(&[EMPTY_MAIN]);
    for flag in ["--param=nonsense=1", "-mtune=nonsense", "-ffp-contract=x"] {
        let outcome = scratch.shell(&format!("planum cc -c main.c {flag}"));
        outcome.refused("unrecognized command-line option");
    }
    let known = "--param max-unroll-times=2 -mtune=znver3 -fno-ipa-vrp";
    scratch.shell(&format!("planum cc -c main.c {known}")).ok();
    let mips = "planum cc -c main.c --target=mips-linux-gnu -mtune=vr4300";
    scratch.shell(mips).ok();
}

#[test]
fn long_spellings_mean_what_the_short_ones_do() {
    let scratch = Scratch::with(&[("inc/a.h", "A __STDC_VERSION__\n"), EMPTY_MAIN]);
    let script = "echo '#include <a.h>' | planum cc --preprocess --no-line-commands --std c99 \
        --define-macro A=7 --include-directory=inc --language c -";
    assert_eq!(scratch.shell(script).ok().trim(), "7 199901L");
    let script = "planum cc main.c --for-linker --export-dynamic && nm -D a.out";
    assert!(scratch.shell(script).ok().contains(" T main\n"));
}

#[test]
fn an_address_after_a_section_flag_is_not_a_script() {
    let scratch = Scratch::with(&[("a.c", "int word = 1; void _start(void) {}")]);
    for flag in ["-Tdata 0x900000", "-Tdata=0x900000"] {
        let script = format!("planum cc -static -nostdlib a.c {flag} && nm a.out");
        assert!(scratch.shell(&script).ok().contains("900000 D word"));
    }
}

#[test]
fn a_subfolder_may_be_missing_from_some_include_folders() {
    let scratch = Scratch::with(&[
        ("a.c", "#include <sub/x.h>\n#include <sub/y.h>\n"),
        ("plain/sub", "a file"),
        ("first/sub/y.h", "first_y"),
        ("second/sub/x.h", "second_x"),
        ("second/sub/y.h", "second_y"),
    ]);
    let text = scratch.shell("planum cc -E -P -I. -Iplain -Ifirst -Isecond a.c");
    assert_eq!(text.ok(), "second_x\nfirst_y\n");
}

#[test]
fn include_folders_are_compared_as_files() {
    let scratch = Scratch::with(&[
        ("system/who.h", "system\n"),
        ("mine/who.h", "mine\n"),
        ("wrap/who.h", "wrap\n#include_next <who.h>\n"),
        ("prefix/include/who.h", "prefix\n"),
    ]);
    let found = |flags: &str| {
        let script = format!("echo '#include \"who.h\"' | planum cc -E -P {flags} -");
        let text = scratch.shell(&script).ok();
        text.split_whitespace().collect::<Vec<_>>().join(" ")
    };
    scratch.shell("ln -s wrap alias").ok();
    assert_eq!(found("-I./system -Imine -isystem system"), "mine");
    assert_eq!(found("-Iwrap -Ialias -Imine"), "wrap mine");
    assert_eq!(found("-iquote alias -Iwrap -Imine"), "wrap mine");
    assert_eq!(found("-Bprefix"), "prefix");
}

#[test]
fn the_environment_can_ask_for_dependencies() {
    let source = "#include <errno.h>\n#include \"v.h\"\n";
    let scratch = Scratch::with(&[("a.c", source), ("b.c", source), ("v.h", "")]);
    let script = "DEPENDENCIES_OUTPUT='deps obj/a.o' planum cc -c a.c && \
        DEPENDENCIES_OUTPUT=deps planum cc -c b.c && SUNPRO_DEPENDENCIES=all planum cc -c a.c";
    scratch.shell(script).ok();
    assert_eq!(scratch.text("deps"), "obj/a.o: a.c v.h\nb.o: b.c v.h\n");
    let all = scratch.text("all");
    assert!(all.contains("errno.h") && !all.contains("a.c"), "{all}");
}

#[test]
fn compiler_path_is_searched_for_tools() {
    let script = "chmod +x tools/ld; COMPILER_PATH=$PWD/tools planum cc main.c";
    let scratch = Scratch::with(&[EMPTY_MAIN, LOUD_LINKER]);
    assert_eq!(scratch.shell(script).ok(), "ran\n");
}

#[test]
fn a_cross_link_takes_no_files_of_other_machines() {
    let scratch = Scratch::with(&[
        EMPTY_MAIN,
        ("host/Scrt1.o", "for the host"),
        ("root/usr/lib/gcc/x86_64-linux-gnux32/99/crtbegin.o", ""),
        ("root/usr/lib/gcc/x86_64-redhat-linux/9/crtbegin.o", ""),
    ]);
    let script = "LIBRARY_PATH=host planum cc --target=mipsel-linux-gnu main.c";
    scratch.shell(script).ok();
    let script = "planum cc --sysroot=root -print-file-name=crtbegin.o";
    assert!(scratch.shell(script).ok().contains("redhat"));
}

#[test]
fn tools_run_whatever_the_parent_has_set_up() {
    let scratch = Scratch::with(&[EMPTY_MAIN]);
    let script = "env --ignore-signal=CHLD planum cc -fuse-ld=bfd main.c";
    scratch.shell(script).ok();
    // Together these are more than a process can be given.
    let folder = format!("'-L{}a \"b\"'\n", "./".repeat(1500));
    scratch.write("many", folder.repeat(1000));
    scratch.shell("planum cc -fuse-ld=bfd main.c @many").ok();
}

#[test]
fn a_small_file_needs_little_address_space() {
    let script = "ulimit -v 80000; planum cc -O2 -c main.c";
    Scratch::with(&[EMPTY_MAIN]).shell(script).ok();
}

#[test]
fn llvm_bitcode_is_refused_by_name() {
    let scratch = Scratch::with(&[]);
    scratch.write("a.bc", b"BC\xc0\xde");
    scratch.write("a.data", b"BC\xc0\xde");
    for words in [
        "cc -c a.bc",
        "cc -c a.data",
        "cc -c -x ir a.data",
        "dis a.data",
    ] {
        let outcome = scratch.shell(&format!("planum {words}"));
        outcome.refused("does not read LLVM bitcode");
    }
}

#[test]
fn planum_answers_to_the_names_of_gccs_archivers() {
    let script = format!(
        "planum cc -O2 -flto -c main.c && planum-gcc-ar qcS lib.a main.o && \
         planum-gcc-ranlib lib.a && planum run -flto lib.a && \
         ln -s '{PLANUM}' mips-linux-gnu-planum-gcc-ar && ./mips-*-ar t lib.a"
    );
    assert_eq!(Scratch::with(&[EMPTY_MAIN]).shell(&script).ok(), "main.o\n");
}

#[test]
fn only_the_higher_levels_make_tail_calls() {
    let scratch = Scratch::with(&[("a.c", "void f(void); void g(void) { f(); }")]);
    let keeps_frame = |flags: &str| {
        let text = scratch
            .shell(&format!("planum cc -S a.c -o - {flags}"))
            .ok();
        text.contains("\tcall")
    };
    assert!(keeps_frame("-O1") && keeps_frame("-Og"));
    assert!(!keeps_frame("-O2") && !keeps_frame("-foptimize-sibling-calls -O1"));
}

#[test]
fn link_time_optimization_leaves_an_unoptimized_file_alone() {
    let scratch = Scratch::with(&[
        ("slow.c", "int slow(void) { return 0; }"),
        ("quick.c", "int quick(void) { return 0; }"),
        (
            "main.c",
            "int slow(void), quick(void), missing(void); int unused(void) { return missing(); }\n\
             int main(void) { return slow() + quick(); }",
        ),
    ]);
    for linker in ["", "-fuse-ld=bfd"] {
        let script = format!(
            "planum cc -flto -c slow.c && planum run -O2 -flto {linker} slow.o quick.c main.c \
             -o out && nm out"
        );
        let symbols = scratch.shell(&script).ok();
        assert!(symbols.contains(" slow\n") && !symbols.contains(" quick\n"));
    }
}

#[test]
fn link_time_optimization_keeps_what_scripts_and_options_name() {
    let scratch = Scratch::with(&[
        ("a.c", "int first(void) { return 1; } int main(void) {}"),
        ("scripts/keep.ld", "other = first;\nINSERT AFTER .text\n"),
        ("scripts/outer.ld", "INCLUDE keep.ld\n"),
        ("options", "--defsym=other=first"),
    ]);
    for flags in [
        "-T scripts/keep.ld",
        "-Lscripts -Wl,--script=outer.ld",
        "-Wl,@options",
        "-Wl,-ufirst",
    ] {
        let script = format!("planum cc -O2 -flto a.c {flags} && nm a.out");
        let symbols = scratch.shell(&script).ok();
        assert!(symbols.contains(" T first\n"), "{flags}");
    }
}

#[test]
fn the_least_buffer_for_a_canary_can_be_set() {
    let source = "void use(char *); void f(void) { char text[4]; use(text); }\n";
    let scratch = Scratch::with(&[("a.c", source)]);
    let has_canary = |flags: &str| {
        let command = format!("planum cc -fstack-protector {flags} -S a.c -o -");
        scratch.shell(&command).ok().contains("__stack_chk_fail")
    };
    assert!(!has_canary(""));
    assert!(has_canary("--param=ssp-buffer-size=4"));
}

#[test]
fn a_dollar_can_be_kept_out_of_names() {
    let scratch = Scratch::with(&[("a.c", "#define DIR build\n$DIR\n")]);
    let text = scratch.shell("planum cc -E -P -fno-dollars-in-identifiers a.c");
    assert_eq!(text.ok().replace(' ', "").trim(), "$build");
}

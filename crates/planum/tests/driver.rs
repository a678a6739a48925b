//! The command line, as users and build tools see it.

mod common;

use common::{LINUX_TARGETS, PLANUM, Scratch};

const MAIN: (&str, &str) = (
    "main.c",
    "#include \"part.h\"\nint main(void) { return part() != 42; }\n",
);
const PART: (&str, &str) = ("part.c", "int part(void) { return 42; }\n");
const HEADER: (&str, &str) = (
    "part.h",
    "#include <stddef.h>\n#include <errno.h>\nint part(void);\n",
);

fn project() -> Scratch {
    Scratch::with(&[MAIN, PART, HEADER])
}

#[test]
fn the_example_runs_on_every_target() {
    for target in LINUX_TARGETS {
        let script = format!("planum run $ROOT/examples/hello.c --target={target} -- 'a b'");
        assert_eq!(Scratch::with(&[]).shell(&script).ok(), "Hello, a b!\n");
    }
}

#[test]
fn run_passes_on_the_status() {
    let scratch = Scratch::with(&[(
        "a.c",
        "int main(int count, char **words) { if (count > 1) __builtin_abort(); return 7; }",
    )]);
    assert_eq!(scratch.shell("planum run a.c").status, Some(7));
    assert_eq!(
        scratch.shell("ulimit -c 0; planum run a.c -- x").status,
        Some(134)
    );
}

#[test]
fn probes_get_true_answers() {
    let scratch = project();
    assert!(
        scratch
            .shell("planum-cc --version")
            .ok()
            .contains("not from the Free Software Foundation")
    );
    assert_eq!(
        scratch
            .shell("planum cc -dumpversion; planum cc -dumpfullversion -dumpversion")
            .ok(),
        "12\n12.2.0\n"
    );
    assert_eq!(
        scratch
            .shell(&format!(
                "ln -s '{PLANUM}' mips-linux-gnu-planum-cc; ./mips-*-cc -dumpmachine"
            ))
            .ok(),
        "mips-linux-gnu\n"
    );
    assert!(
        scratch
            .shell("planum cc -E -dM -")
            .ok()
            .contains("#define __GNUC__ 12\n")
    );
    assert!(
        scratch
            .shell("echo old > a.out; planum cc -Wl,--version")
            .ok()
            .contains("GNU")
    );
    assert_eq!(scratch.text("a.out"), "old\n");
    assert!(
        scratch
            .shell("planum cc --print-search-dirs -c main.c")
            .ok()
            .contains("\nlibraries: =/")
    );
    scratch
        .shell("test -f \"$(planum cc -print-libgcc-file-name)\" && $(planum cc -print-prog-name=ld) --version")
        .ok();
    assert_eq!(
        scratch.shell("planum cc -print-file-name=none.a").ok(),
        "none.a\n"
    );
    scratch
        .shell(
            "planum cc -c main.c -ffreestanding -nostdinc -D_ERRNO_H -I/usr/include -I/usr/include/x86_64-linux-gnu \
        -isystem \"$(XDG_CACHE_HOME=$PWD/cache planum cc -print-file-name=include)\"",
        )
        .ok();
    let verbose = scratch.shell("planum cc -v main.c part.c").err;
    assert!(
        verbose.contains(" /usr/include\nEnd of search list.\n")
            && verbose.contains("/ld -m elf_x86_64"),
        "{verbose}"
    );
}

#[test]
fn flags_are_done_or_refused() {
    let scratch = project();
    for flag in [
        "-fnonsense",
        "-mnonsense",
        "-Wnonsense",
        "-Werror=nonsense",
        "-std=c++17",
        "-V",
        "-qversion",
        "-version",
        "-?",
    ] {
        scratch
            .shell(&format!("planum cc -c part.c '{flag}'"))
            .refused("unrecognized command-line option");
    }
    for flag in ["-mx32", "-fopenmp", "-finput-charset=latin1"] {
        scratch
            .shell(&format!("planum cc -c part.c {flag}"))
            .refused(&format!("'{flag}' is not supported"));
    }
    assert!(!scratch.has("part.o"));
    scratch.shell("planum cc -c part.c -Wno-nonsense -Wshadow=local -Wformat=2 -pipe -O9 -mtune=generic --param max-inline-insns-auto=1 -lm -Wl,-z,now").ok();
    assert!(
        scratch
            .shell("planum cc -c part.c -fno-rtti")
            .err
            .contains("is valid for C++/ObjC++")
    );
}

#[test]
fn values_and_targets_that_a_flag_cannot_serve_are_refused() {
    let scratch = project();
    scratch
        .shell("planum cc -c part.c -Rpass=inlin")
        .refused("names no pass; there are:");
    scratch
        .shell("PLANUM_JOBS=many planum cc -c part.c")
        .refused("PLANUM_JOBS must be");
    scratch
        .shell("planum cc -c part.c -MF part.d")
        .refused("need one of -M");
    scratch
        .shell("planum cc -c part.c -gdwarf64")
        .refused("not supported");
    scratch
        .shell("planum cc -c part.c -Wp,main.c")
        .refused("not an option of the preprocessor");
    for flag in [
        "-flto",
        "-nostdlib",
        "-fuse-ld=gold",
        "-fstack-clash-protection",
    ] {
        scratch
            .shell(&format!("planum cc --target=trips part.c {flag}"))
            .refused("not supported for trips");
    }
    for command in ["cc --target=trips", "run"] {
        assert_eq!(
            scratch
                .shell(&format!("planum {command} -### main.c"))
                .status,
            Some(0)
        );
    }
    assert!(!scratch.has("a.out"));
}

#[test]
fn options_for_the_preprocessor_and_the_assembler_reach_them() {
    let scratch = project();
    let script = "echo A part | planum cc -E -P -Wp,-DA=1 -UA -Xpreprocessor -imacros -Xpreprocessor part.h -";
    assert_eq!(scratch.shell(script).ok().trim(), "1 part");
    scratch
        .shell("planum cc -c part.c -Wa,--nonsense")
        .refused("--nonsense");
    assert!(
        scratch
            .shell("planum cc -c part.c -Wa,--defsym,extra=1 && nm part.o")
            .ok()
            .contains("extra")
    );
}

#[test]
fn link_time_optimization_keeps_the_promises_of_each_object() {
    let source = "#include <fenv.h>\ndouble divide(double);\n\
        int main(void) { fesetround(FE_UPWARD); return divide(1) == 0x1.5555555555555p-2; }";
    let scratch = Scratch::with(&[
        ("a.c", source),
        ("b.c", "double divide(double x) { return x / 3; }"),
    ]);
    scratch
        .shell("planum cc -O2 -flto -frounding-math -c a.c b.c && planum run -flto a.o b.o -lm")
        .ok();
}

#[test]
fn the_date_is_in_the_local_zone() {
    let script = "touch -d '2001-07-01 12:00 UTC' t.c; for zone in UTC0 EST5EDT,M3.2.0,M11.1.0; do TZ=$zone planum cc -E -P t.c; done";
    let stamps = Scratch::with(&[("t.c", "__TIMESTAMP__\n")])
        .shell(script)
        .ok();
    assert!(
        stamps.contains(" 12:00:00 ") && stamps.contains(" 08:00:00 "),
        "{stamps}"
    );
}

#[test]
fn a_failure_leaves_no_output_and_harms_no_input() {
    let scratch = project();
    scratch.write("bad.c", "int x = ;");
    scratch
        .shell("planum cc -c bad.c part.c")
        .refused("bad.c:1:9: error:");
    assert!(!scratch.has("bad.o") && scratch.has("part.o"));
    scratch.shell("planum cc").refused("no input files");
    scratch
        .shell("planum cc -c absent.c")
        .refused("absent.c: No such file");
    scratch
        .shell("planum cc -c main.c part.c -o x.o")
        .refused("multiple files");
    scratch
        .shell("planum cc part.c -o ./part.c")
        .refused("same as the output");
    scratch
        .shell("cp part.c c.o && planum cc -c -x c c.o")
        .refused("same as the output");
    assert_eq!(scratch.text("part.c"), PART.1);
    scratch
        .shell("planum cc main.c -o program")
        .refused("undefined reference to `part'");
    scratch
        .shell("planum cc -c part.c -o /dev/full")
        .refused("No space left");
    scratch
        .shell("ulimit -f 1; planum cc -E main.c -o big.i")
        .refused("File too large");
    assert!(!scratch.has("program") && !scratch.has("big.i"));
    scratch
        .shell("planum cc -c part.c -o /dev/null && test -c /dev/null")
        .ok();
}

#[test]
fn an_interrupt_leaves_no_output() {
    let scratch = project();
    scratch.write(
        "slow/ld",
        "#!/bin/sh\necho partial > program\nkill -TERM $PPID\nexec sleep 20\n",
    );
    let outcome = scratch.shell("chmod +x slow/ld; planum cc -Bslow main.c part.c -o program");
    assert!(
        outcome.status != Some(0) && !scratch.has("program"),
        "{outcome:?}"
    );
}

#[test]
fn a_signal_that_was_ignored_stays_so() {
    let scratch = project();
    scratch.write("loud/ld", "#!/bin/sh\nkill -HUP $PPID $$\nexec ld \"$@\"\n");
    scratch
        .shell("chmod +x loud/ld; trap '' HUP; planum cc -Bloud main.c part.c && ./a.out")
        .ok();
}

#[test]
fn a_missing_library_names_its_package() {
    project()
        .shell("mkdir root; planum cc part.c --target=mipsel-linux-gnu --sysroot=root")
        .refused("libc6-dev-mipsel-cross");
}

#[test]
fn every_kind_of_link_works() {
    let scratch = project();
    for flags in [
        "",
        "-no-pie -fno-pic",
        "-static",
        "-static-pie",
        "-pthread -rdynamic -s",
        "-fuse-ld=gold",
    ] {
        scratch
            .shell(&format!("planum cc main.c part.c {flags} && ./a.out"))
            .ok();
    }
    scratch
        .shell("planum cc -shared -fPIC part.c -o libpart.so -Wl,-soname -Wl,libpart.so")
        .ok();
    scratch
        .shell("planum cc main.c -L . -l part '-Wl,-rpath,$ORIGIN' && ./a.out")
        .ok();
    scratch
        .shell("planum cc -r main.c part.c -o both.o && planum cc both.o && ./a.out")
        .ok();
}

#[test]
fn every_kind_of_input_works() {
    let scratch = project();
    scratch.write(
        "fast.S",
        "#define ANSWER 42\n# it's a comment\n.globl part\npart:\tmov $ANSWER, %eax\n\tret\n.section .note.GNU-stack\n",
    );
    scratch.write("flags", "-D'F(x)=x + 1' \"@more flags\"");
    scratch.write("more flags", "-x c - -x none main.c");
    scratch.shell("planum run main.c fast.S").ok();
    assert!(scratch.shell("planum cc -S fast.S").ok().contains("42") && !scratch.has("fast.s"));
    scratch
        .shell("echo 'int part(void) { return F(41); }' | planum cc @flags && ./a.out")
        .ok();
    scratch
        .shell("planum cc -E main.c -o main.i && planum cc -S part.c && planum run main.i part.s")
        .ok();
    scratch.shell("planum cc -emit-ir -S main.c && planum cc -emit-ir -c part.c && planum run main.pir part.pbc").ok();
    scratch.shell("planum link main.pir part.pbc -o all.pbc && planum verify all.pbc && planum run all.pbc").ok();
    assert!(
        scratch
            .shell("planum dis --function part all.pbc")
            .ok()
            .contains("42")
    );
    assert!(
        scratch
            .shell("planum dis --stats all.pbc")
            .ok()
            .contains("return")
    );
    scratch
        .shell("planum cc -x c-header part.h -o part.h.gch && planum cc -c -include part.h -Winvalid-pch main.c")
        .ok();
}

#[test]
fn dependency_files_follow_gcc() {
    let scratch = project();
    assert_eq!(
        scratch.shell("planum cc -MM main.c").ok(),
        "main.o: main.c part.h\n"
    );
    scratch
        .shell("mkdir o; planum cc -c main.c -MMD -MP -o o/z.o")
        .ok();
    assert_eq!(scratch.text("o/z.d"), "o/z.o: main.c part.h\npart.h:\n");
    scratch
        .shell("planum cc -c main.c -Wp,-MD,all.d -MQ 'a$b'")
        .ok();
    assert!(
        scratch.text("all.d").starts_with("a$$b: main.c")
            && scratch.text("all.d").contains("/usr/include/errno.h")
    );
    assert!(!scratch.text("all.d").contains("stddef"));
    assert_eq!(
        scratch.shell("rm part.h; planum cc -MM -MG main.c").ok(),
        "main.o: main.c part.h\n"
    );
}

#[test]
fn preprocessed_text_names_its_source_for_the_debugger() {
    let script = "planum cc -E part.c -o other.i && planum cc -g -c other.i && readelf --debug-dump=info other.o";
    let info = project().shell(script).ok();
    assert!(
        info.contains("part.c") && !info.contains("other.i"),
        "{info}"
    );
}

#[test]
fn odd_paths_stay_data() {
    let name = "-a \"b\" #$(c).c";
    let scratch = Scratch::with(&[(
        name,
        "int puts(const char *); int main(void) { __asm__(\"nop\"); puts(__FILE__); }",
    )]);
    scratch
        .shell("planum cc -MMD -MF deps -E ./-a*.c -o x.i && planum cc -g x.i -o @out")
        .ok();
    assert_eq!(scratch.shell("./@out").ok(), format!("./{name}\n"));
    assert_eq!(
        scratch.text("deps"),
        "-a\\ \"b\"\\ \\#$$(c).o: -a\\ \"b\"\\ \\#$$(c).c\n"
    );
}

#[test]
fn output_does_not_depend_on_threads() {
    let source: String = (0..3000)
        .map(|n| format!("int f{n}(int *p) {{ return p[{n}] * p[1] + {n}; }}\n"))
        .collect();
    let scratch = Scratch::with(&[
        ("big.c", &source),
        ("Makefile", "all:\n\t+planum-cc -c big.c -o make.o\n"),
    ]);
    scratch.shell("for n in 1 5; do PLANUM_JOBS=$n planum cc -c big.c -o $n.o; done; make -s -j2; cmp 1.o 5.o && cmp 1.o make.o").ok();
    scratch
        .shell("planum cc -c -emit-ir big.c -o big.pbc && test $(wc -c < big.pbc) -gt 60000")
        .ok();
    scratch
        .shell("for n in 1 5; do PLANUM_JOBS=$n planum cc -c big.pbc -o $n.o; done; cmp 1.o 5.o && cmp 1.o make.o")
        .ok();
}

#[test]
fn files_compiled_together_report_in_order() {
    let scratch = Scratch::with(&[]);
    (0..6).for_each(|n| {
        scratch.write(
            &format!("{n}.c"),
            format!(
                "#warning {n}\nint f{n} = {}1{};",
                "(".repeat(500),
                ")".repeat(500)
            ),
        )
    });
    let build = |jobs: u32| {
        scratch.shell(&format!(
            "PLANUM_JOBS={jobs} planum cc -shared ?.c && cksum a.out"
        ))
    };
    let (serial, parallel) = (build(1), build(4));
    assert_eq!(
        (parallel.status, parallel.err.matches("warning:").count()),
        (Some(0), 6)
    );
    assert_eq!((serial.out, serial.err), (parallel.out, parallel.err));
}

#[test]
fn link_time_optimization_keeps_what_others_need() {
    let scratch = Scratch::with(&[
        (
            "main.c",
            "int tiny(int), plain(void), member(void); int main(int c, char **v) { return tiny(c) + plain() + member() != 52; }",
        ),
        (
            "own.c",
            "static int k = 3; int tiny(int x) { return x * k; } int dead(void) { return 1; } int needed(void) { return 40; } \
            int called_back(void) { return 2; } __attribute__((weak)) int chosen(void) { return 0; }",
        ),
        (
            "member.c",
            "static int k = 7; int chosen(void); int member(void) { return k * chosen(); }",
        ),
        (
            "plain.c",
            "int needed(void), shared(void); int plain(void) { return needed() + shared(); } int chosen(void) { return 1; }",
        ),
        (
            "shared.c",
            "int called_back(void); int shared(void) { return called_back(); }",
        ),
    ]);
    scratch.shell("planum cc -O2 -flto -c main.c own.c member.c && planum cc -c plain.c && planum cc -shared -fPIC shared.c -o s.so").ok();
    scratch
        .shell("ar rc lib.a member.o && gcc main.o own.o plain.o lib.a ./s.so && ./a.out")
        .ok();
    let symbols = scratch
        .shell("planum cc -flto main.o own.o plain.o lib.a ./s.so && ./a.out && nm a.out")
        .ok();
    let has = |name: &str| {
        symbols
            .lines()
            .any(|line| line.ends_with(&format!(" {name}")))
    };
    assert_eq!(
        ["tiny", "dead", "member", "needed", "called_back"].map(has),
        [false, false, false, true, true],
        "{symbols}"
    );
    scratch.shell("ld -r own.o plain.o -o mixed.o && planum cc -flto main.o mixed.o lib.a ./s.so && ./a.out").ok();
}

#[test]
fn link_time_optimization_on_mips_keeps_only_real_exports() {
    let scratch = project();
    scratch.write("own.c", "int opterr = 0;");
    for (flag, is_kept) in [("", false), ("-rdynamic", true)] {
        let link = format!(
            "planum run --target=mipsel-linux-gnu -O2 -flto {flag} main.c part.c own.c -o out"
        );
        let symbols = scratch
            .shell(&format!("{link} && mipsel-linux-gnu-nm out"))
            .ok();
        assert_eq!(
            (symbols.contains(" part\n"), symbols.contains(" opterr\n")),
            (is_kept, true),
            "{symbols}"
        );
    }
}

#[test]
fn rust_code_is_called_from_c() {
    let script = "rustc -O --crate-type=lib -C panic=abort --emit=llvm-ir $ROOT/examples/rust/checksum.rs && \
        planum run -O2 $ROOT/examples/rust/main.c checksum.ll";
    assert_eq!(Scratch::with(&[]).shell(script).ok(), "11e60398\n");
}

#[test]
fn imported_llvm_programs_check_themselves() {
    let scratch = Scratch::with(&[]);
    for (target, level) in LINUX_TARGETS
        .into_iter()
        .flat_map(|target| [(target, 0), (target, 2)])
    {
        let header = format!(
            "echo 'target triple = \"{target}\"' | cat - $ROOT/crates/llvm/tests/checks.ll > t.ll"
        );
        scratch
            .shell(&format!(
                "{header} && planum run -O{level} --target={target} t.ll -lm"
            ))
            .ok();
    }
}

#[test]
fn imported_pairs_are_returned_as_c_returns_them() {
    let callee = "target triple = \"mips-linux-gnu\"\ndefine { i64, i64 } @f() {\n ret { i64, i64 } { i64 3, i64 4 }\n}";
    let caller = "_Complex long long f(void); int main(void) { return f() != 3 + 4i; }";
    Scratch::with(&[("f.ll", callee), ("a.c", caller)])
        .shell("planum run --target=mips-linux-gnu a.c f.ll")
        .ok();
}

#[test]
fn intrinsics_agree_with_gcc() {
    let scratch = Scratch::with(&[]);
    let expected = scratch
        .shell("gcc -w $ROOT/crates/planum/tests/intrinsics.c && ./a.out")
        .ok();
    for level in ["-O0", "-O2"] {
        let printed = scratch
            .shell(&format!(
                "planum run -w {level} $ROOT/crates/planum/tests/intrinsics.c"
            ))
            .ok();
        assert_eq!(
            printed
                .lines()
                .zip(expected.lines())
                .find(|(ours, theirs)| ours != theirs),
            None
        );
        assert_eq!(printed.len(), expected.len());
    }
}

#[test]
fn distcc_gives_the_same_object_as_a_local_compile() {
    let port = std::net::TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap()
        .port();
    // The server gives up root, so its compiler and its files must lie where anyone can reach them.
    let script = format!(
        "set -e; home=$(mktemp -d -p /tmp); chmod 777 $home; cp '{PLANUM}' $home/planum-cc; chmod 755 $home/planum-cc
        (cd $home; TMPDIR=$home exec distccd --daemon --no-detach --listen 127.0.0.1 --allow 127.0.0.1 --port {port} \
            --enable-tcp-insecure --jobs 1 --log-file $home/log) &
        server=$!; trap 'kill $server; wait $server || :; rm -r $home' EXIT
        for try in $(seq 100); do grep -qs 'listening' $home/log && break; sleep 0.1; done
        export DISTCC_HOSTS=127.0.0.1:{port} DISTCC_DIR=$PWD DISTCC_FALLBACK=0
        distcc $home/planum-cc -O2 -MD -MF remote.d -c main.c -o remote.o
        planum cc -O2 -c main.c -o local.o; cmp local.o remote.o; grep -q part.h remote.d"
    );
    let outcome = project().shell(&script);
    assert_eq!(outcome.status, Some(0), "{outcome:?}");
}

/// Ruby's and Perl's build scripts read the preprocessor's output in these ways.
#[test]
fn line_markers_suit_the_scripts_that_read_them() {
    let scratch = Scratch::with(&[]);
    assert_eq!(
        scratch
            .shell("echo =__GNUC__ | planum cc -E -xc - | grep ^=")
            .ok(),
        "=12\n"
    );
    let markers = scratch
        .shell("echo '#include <float.h>' | planum cc -E -xc - | grep float.h")
        .ok();
    assert!(
        markers.lines().all(|marker| marker.contains("<built-in>")),
        "{markers}"
    );
}

#[test]
fn a_macro_keeps_the_dots_of_a_linker_script_together() {
    let scratch = Scratch::with(&[("a.c", "#define DATA *(.data..page)\nDATA\n")]);
    let printed = scratch.shell("planum cc -E -P a.c").ok();
    assert_eq!(printed.trim(), "*(.data..page)");
}

//! planum's own linker, and `planum run`.

mod beside_ld;
#[path = "../common/mod.rs"]
mod common;
mod damaged;

use common::Scratch;

const MAIN: (&str, &str) = (
    "main.c",
    "int part(void);\nint main(void) { return part() != 42; }\n",
);
const PART: (&str, &str) = ("part.c", "int part(void) { return 42; }\n");

/// Runs a script in which `own ARGUMENTS` is a build that the built-in linker must finish.
#[track_caller]
fn run(scratch: &Scratch, script: &str) -> String {
    let own = "own() { planum cc -v \"$@\" 2>log && grep -q 'built-in linker' log || \
        { cat log >&2; exit 9; }; }";
    scratch.shell(&format!("set -e; {own}\n{script}")).ok()
}

const FEATURES: &str = r#"
#include <errno.h>
#include <execinfo.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
extern char **environ, etext, edata, end;
static char order[4];
__attribute__((constructor(300))) static void second(void) { strcat(order, "b"); }
__attribute__((constructor)) static void third(void) { strcat(order, "c"); }
__attribute__((constructor(200))) static void first(void) { strcat(order, "a"); }
__attribute__((section("items"), used)) static int one = 1, two = 2;
extern int __start_items[], __stop_items[];
__thread int counted = 5;
static __thread _Alignas(64) char spare[3];
static int seven(void) { return 7; }
static void *pick(void) { return seven; }
int picked(void) __attribute__((ifunc("pick")));
int (*volatile picked_address)(void) = picked;
int absent(void) __attribute__((weak));
static void clean(int *flag) { puts("cleaned"); }
static void *thread(void *unused) {
    __attribute__((cleanup(clean))) int flag = ++counted + spare[1]++;
    pthread_exit(0);
}
int main(void) {
    pthread_t other;
    pthread_create(&other, 0, thread, 0);
    pthread_join(other, 0);
    void *frames[8];
    printf("%s %d %d %d %d", order, (int)(__stop_items - __start_items), counted, picked(), !absent);
    printf(" %d %d", picked_address == picked, (long)spare % 64 == 0 && backtrace(frames, 8) > 2);
    printf(" %d %d\n", environ[0] != 0, &etext < &edata && &edata < &end);
}
"#;

#[test]
fn every_kind_of_program_works() {
    let scratch = Scratch::with(&[("a.c", FEATURES)]);
    let builds = [
        ("-fPIE", "-pie"),
        ("-fPIC -g", "-pie -Wl,-z,now,--hash-style=sysv"),
        (
            "-fPIC -fno-plt -ffunction-sections",
            "-no-pie -Wl,--gc-sections",
        ),
        ("-fno-pic", "-no-pie -s"),
        ("-fPIC", "-static"),
        ("-fPIE", "-static-pie -Wl,--gc-sections"),
    ];
    for (code, kind) in builds {
        let script = format!("gcc -O1 -fexceptions {code} -c a.c; own a.o {kind}; ./a.out");
        let expected = "cleaned\nabc 2 5 7 1 1 1 1 1\n";
        assert_eq!(run(&scratch, &script), expected, "{code} {kind}");
    }
}

#[test]
fn tools_can_read_and_strip_the_output() {
    let scratch = Scratch::with(&[MAIN, PART]);
    let script = "own -g main.c part.c; readelf -aW -w a.out >/dev/null
        addr2line -se a.out $(nm a.out | awk '$3 == \"part\" { print $1 }')
        readelf -n a.out | grep -c 'Build ID'; strip a.out; ./a.out";
    assert_eq!(run(&scratch, script), "part.c:1\n1\n");
}

#[test]
fn equal_strings_and_groups_are_kept_once() {
    let group = |value: u32| {
        format!(
            ".section .data.shared,\"awG\",@progbits,shared,comdat\n.globl shared\n\
             shared: .long {value}\n.section .note.GNU-stack,\"\",@progbits\n"
        )
    };
    let main = "extern int shared; const char *word(void); const char *volatile own = \"twice\";
        int main(void) { return shared != 1 || word() != own; }";
    let other = "const char *word(void) { return \"twice\"; }";
    let files = [
        ("a.s", &*group(1)),
        ("b.s", &*group(2)),
        ("m.c", main),
        ("o.c", other),
    ];
    run(
        &Scratch::with(&files),
        "gcc -O1 -c a.s b.s m.c o.c; own m.o o.o a.o b.o; ./a.out",
    );
}

#[test]
fn control_flow_protection_holds_only_if_every_object_has_it() {
    let caller = (
        "caller.c",
        "int part(void); int call(void) { return part() + 1; }",
    );
    let user = (
        "user.c",
        "int call(void); int main(void) { return call() != 43; }",
    );
    let scratch = Scratch::with(&[caller, user, PART]);
    let script = "gcc -fPIC -fcf-protection -c caller.c part.c
        own -shared -nostdlib caller.o part.o -o all.so; own user.c ./all.so; ./a.out
        readelf -nSW all.so | grep -c 'IBT, SHSTK\\|plt.sec'
        gcc -fPIC -fcf-protection=none -c part.c; own -shared -nostdlib caller.o part.o -o some.so
        readelf -n some.so | grep -c IBT || true";
    assert_eq!(run(&scratch, script), "2\n0\n");
}

#[test]
fn old_versions_of_a_symbol_stay() {
    let library = "int old(void) { return 1; } int new(void) { return 42; }
        __asm__(\".symver old, part@V1; .symver new, part@@V2\");";
    let script = ("map", "V1 { local: old; new; };\r\nV2 { } V1;");
    let scratch = Scratch::with(&[MAIN, ("lib.c", library), script]);
    let script = "gcc -fPIC -c lib.c; own -shared lib.o -Wl,--version-script=map -o libv.so
        own main.c -L. -lv '-Wl,-rpath,$ORIGIN'; ./a.out
        nm -D --defined-only libv.so | cut -d' ' -f3 | sort | xargs";
    assert_eq!(run(&scratch, script), "V1 V2 part@@V2 part@V1\n");
}

#[test]
fn what_is_not_known_goes_to_the_systems_linker() {
    let scratch = Scratch::with(&[MAIN, PART]);
    for (flags, reason) in [
        ("-Wl,-Map=map", "the option '-Map=map'"),
        ("-fuse-ld=bfd", "-fuse-ld=bfd"),
        ("-r", "the option '-r'"),
    ] {
        let outcome = scratch.shell(&format!("planum cc -v main.c part.c {flags}"));
        assert_eq!(outcome.status, Some(0));
        assert!(
            outcome
                .err
                .contains(&format!("system's linker runs, because of {reason}"))
        );
    }
    assert!(scratch.has("map"));
}

#[test]
fn an_undefined_symbol_gets_its_line_and_advice() {
    let scratch = Scratch::with(&[
        MAIN,
        PART,
        (
            "cosine.c",
            "double cos(double);\nint main(int n, char **v) { return cos(n); }",
        ),
        ("slip.c", "int Part(void) { return 1; }"),
        (
            "hidden.c",
            "__attribute__((used)) static int part(void) { return 1; }",
        ),
    ]);
    scratch
        .shell("planum cc -c part.c && ar rcs libpart.a part.o")
        .ok();
    for (inputs, message) in [
        (
            "main.c",
            "main.c:2: error: undefined reference to `part' in function `main'",
        ),
        ("cosine.c", "add '-lm'"),
        ("main.c slip.c", "did you mean `Part'?"),
        ("main.c hidden.c", "hidden.o defines it, but as 'static'"),
        (
            "libpart.a main.c",
            "libpart.a defines it, but must come after",
        ),
        ("main.c part.c part.o", "part.c:1: note: first defined here"),
        ("main.c -lnothing", "cannot find -lnothing"),
    ] {
        scratch
            .shell(&format!("planum cc -g {inputs}"))
            .refused(message);
    }
}

#[test]
fn a_failed_link_leaves_the_old_output() {
    let scratch = Scratch::with(&[MAIN, ("a.out", "old")]);
    for flags in ["", "-Wl,-Map=map"] {
        scratch
            .shell(&format!("planum cc main.c {flags}"))
            .refused("undefined reference");
        assert_eq!(scratch.text("a.out"), "old");
        assert!(!scratch.shell("ls -A").ok().contains(".planum"));
    }
}

#[test]
fn a_program_can_relink_itself() {
    let source = "int system(const char *); int main(void) { return system(\"planum cc b.c\"); }";
    let scratch = Scratch::with(&[("a.c", source), ("b.c", "int main(void) { return 3; }")]);
    run(&scratch, "own a.c; ./a.out");
    assert_eq!(scratch.shell("./a.out").status, Some(3));
}

#[test]
fn a_link_can_list_its_inputs_for_make() {
    let scratch = Scratch::with(&[MAIN, PART]);
    run(
        &scratch,
        "planum cc -c part.c; own main.c part.o -Wl,--dependency-file=rule",
    );
    let rule = scratch.text("rule");
    assert!(
        rule.starts_with("a.out:") && rule.contains("\npart.o:\n"),
        "{rule}"
    );
}

#[test]
fn run_takes_libgcc_when_it_is_needed() {
    let divides = "int main(int count, char **words) { return ((__int128)count << 70) / ((__int128)count << 67); }";
    let scratch = Scratch::with(&[
        ("a.c", divides),
        ("b.c", "int f(void); int main() { f(); }"),
    ]);
    assert_eq!(scratch.shell("planum run a.c").status, Some(8));
    let failed = scratch.shell("planum run b.c");
    assert_eq!(failed.err.matches("undefined reference").count(), 1);
}

#[test]
fn run_needs_no_file() {
    let source = "#include <stdio.h>\n#include <unistd.h>
        int main(int n, char **v) { char self[99] = {0}; readlink(\"/proc/self/exe\", self, 6);
        printf(\"%s %s %s\\n\", self, v[0], v[1]); }";
    let scratch = Scratch::with(&[("a.c", source)]);
    assert_eq!(scratch.shell("planum run a.c -- x").ok(), "/memfd a.c x\n");
}

#[test]
fn a_c_file_can_be_a_script() {
    let script = "#!/usr/bin/env -S planum run -O2 -lm\n#include <math.h>\n#include <stdio.h>
        int main(int n, char **v) { printf(\"%d %s %s %g\\n\", __LINE__, v[1], v[2], cbrt(n * 9)); }";
    let scratch = Scratch::with(&[("tool", script)]);
    assert_eq!(
        scratch.shell("chmod +x tool; ./tool -o --").ok(),
        "4 -o -- 3\n"
    );
}

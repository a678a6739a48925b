//! The library, as a host uses it.

#![allow(unsafe_code)]

use std::sync::atomic::{AtomicI32, Ordering};

use planum::Program;

type Entry = extern "C-unwind" fn(i32) -> i32;

fn load(program: &mut Program) -> Result<Entry, planum::Error> {
    // SAFETY: the tests' sources are sound, and each has an `entry` of this type.
    unsafe {
        program.load()?;
        Ok(std::mem::transmute::<*mut u8, Entry>(
            program.lookup("entry").unwrap().as_ptr().cast::<u8>(),
        ))
    }
}

fn with_source(flags: &[&str], source: &str) -> Program {
    let mut program = Program::new(flags).unwrap();
    program.add("a.c", source).unwrap();
    program
}

#[test]
fn units_of_each_language_link_together() {
    let source = "int a(int), b(int), c(int); int entry(int x) { return a(b(c(x))); }";
    let mut program = with_source(&["-O2"], source);
    let llvm = "define i32 @a(i32 %x) {\n  %y = mul i32 %x, 7\n  ret i32 %y\n}\n";
    program.add("a.ll", llvm).unwrap();
    let text = planum::compile(["-S", "-emit-ir"], "b.c", "int b(int x) { return x + 1; }");
    program.add("b.pir", text.unwrap().bytes).unwrap();
    let bytecode = planum::compile(["-emit-ir"], "c.c", "int c(int x) { return x + 2; }");
    program.add("c.pbc", bytecode.unwrap().bytes).unwrap();
    assert_eq!(load(&mut program).unwrap()(3), 42);
    assert!(program.lookup("absent").is_none());
}

#[test]
fn a_failure_leaves_the_program_usable() {
    static LATE: i32 = 40;
    let mut program = with_source(
        &[],
        "extern int late; int entry(int x) { return late + x; }",
    );
    let error = program
        .add("bad.c", "int f(void) {\nreturn missing; }")
        .unwrap_err();
    assert!(error.messages().contains("bad.c:2:8: error: "), "{error}");
    let error = load(&mut program).unwrap_err();
    assert!(
        error.messages().contains("undefined reference to `late'"),
        "{error}"
    );
    program.define("late", (&raw const LATE).cast());
    assert_eq!(load(&mut program).unwrap()(2), 42);
    assert!(program.add("more.c", "").is_err());
}

#[test]
fn flags_that_cannot_be_obeyed_are_refused() {
    for flag in [
        "-fnonsense",
        "-S",
        "-oout",
        "-MD",
        "a.c",
        "--target=trips",
        "--version",
    ] {
        assert!(Program::new([flag]).is_err(), "{flag}");
    }
}

#[test]
fn units_come_before_the_host_and_the_host_before_libraries() {
    extern "C" fn hosts(_: *const u8) -> i32 {
        20
    }
    let source = "#include <math.h>\nint atoi(const char *); int own(void) { return 20; }
        int entry(int x) { return own() + atoi(\"1\") + cbrt(x); }";
    let mut program = with_source(&["-lm"], source);
    program.define("atoi", hosts as _);
    program.define("own", hosts as _);
    assert_eq!(load(&mut program).unwrap()(8), 42);
}

#[test]
fn constructors_destructors_and_atexit_run_in_order() {
    static LOG: AtomicI32 = AtomicI32::new(0);
    let source = "#include <stdlib.h>\nextern int digits;
        int entry(int digit) { return digits = 10 * digits + digit; }
        static void leave(void) { entry(4); }
        __attribute__((constructor)) static void late(void) { entry(2); atexit(leave); }
        __attribute__((constructor(101))) static void early(void) { entry(1); }
        __attribute__((destructor(101))) static void last(void) { entry(5); }";
    let mut program = with_source(&[], source);
    program.define("digits", LOG.as_ptr().cast());
    load(&mut program).unwrap()(3);
    drop(program);
    assert_eq!(LOG.load(Ordering::Relaxed), 12345);
}

#[test]
fn each_thread_has_its_own_variables() {
    let source = "__thread int count = 5; static __thread _Alignas(256) int zero;
        int entry(int x) { return (count += x) + zero++ + (long)&zero % 256; }";
    let mut program = with_source(&["-O2"], source);
    let entry = load(&mut program).unwrap();
    assert_eq!([entry(1), entry(1)], [6, 8]);
    assert_eq!(std::thread::spawn(move || entry(10)).join().unwrap(), 15);
    // SAFETY: it is this thread's `int`.
    let count = unsafe { program.lookup("count").unwrap().cast::<i32>().read() };
    assert_eq!(count, 7);
}

#[test]
fn a_panic_of_the_host_unwinds_through_loaded_code() {
    extern "C-unwind" fn fail() {
        std::panic::resume_unwind(Box::new(()));
    }
    let mut program = with_source(
        &["-O2"],
        "void fail(void); int entry(int x) { fail(); return x; }",
    );
    program.define("fail", fail as _);
    let entry = load(&mut program).unwrap();
    assert!(std::panic::catch_unwind(|| entry(1)).is_err());
}

#[test]
fn no_page_is_writable_and_executable() {
    let source = "int data = 1; const int fixed = 2; int entry(int x) { return x; }";
    let mut program = with_source(&[], source);
    load(&mut program).unwrap();
    let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
    let rights_of = |symbol: &str| {
        let address = program.lookup(symbol).unwrap().addr().get();
        let holds = |line: &&str| {
            let mut edges = line
                .split([' ', '-'])
                .map(|edge| usize::from_str_radix(edge, 16));
            (edges.next().unwrap().unwrap()..edges.next().unwrap().unwrap()).contains(&address)
        };
        maps.lines().find(holds).unwrap().split(' ').nth(1).unwrap()
    };
    assert_eq!(
        ["entry", "fixed", "data"].map(rights_of),
        ["r-xp", "r--p", "rw-p"]
    );
}

#[test]
fn deep_nesting_needs_nothing_of_the_hosts_stack() {
    let nested = |depth: usize| format!("int x = {}1{};", "(".repeat(depth), ")".repeat(depth));
    let work = move || {
        let mut program = Program::new(["-O2"]).unwrap();
        assert!(program.add("deep.c", nested(1000)).is_ok());
        assert!(program.add("deeper.c", nested(1_000_000)).is_err());
    };
    let small = std::thread::Builder::new().stack_size(64 << 10);
    small.spawn(work).unwrap().join().unwrap();
}

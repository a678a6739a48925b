//! Stack frames: their alignment, their order, their probes and their limits.

mod common;

use common::{LINUX_TARGETS, Scratch, emulator};

#[track_caller]
fn runs_everywhere(source: &str, flags: &str) {
    let scratch = Scratch::with(&[("p.c", source)]);
    for target in LINUX_TARGETS {
        for level in ["-O0", "-O2"] {
            let script = format!("planum run --target={target} {level} {flags} p.c");
            scratch.shell(&script).ok();
        }
    }
}

#[test]
fn buffers_lie_above_other_arrays_under_the_protector() {
    let source = "
        __attribute__((noipa)) int is_above(void *a, void *b) { return a > b; }
        int first(void) { char name[16]; void *links[4]; return is_above(name, links); }
        int last(void) { void *links[400]; char name[16]; return !is_above(links, name); }
        int main(void) { return !first() || !last(); }";
    runs_everywhere(source, "-fstack-protector-strong");
}

#[test]
fn an_unoptimized_leaf_needs_no_frame_and_clears_its_variables_on_request() {
    let source = "int get(int *items, long index) { return items[index] / 2; }";
    let scratch = Scratch::with(&[("a.c", source)]);
    let code = |flag| scratch.shell(&format!("planum cc -S -o - {flag} a.c")).ok();
    let plain = code("");
    for unwanted in ["%rbp", "%rsp", "idiv"] {
        assert!(!plain.contains(unwanted), "{plain}");
    }
    assert!(code("-fno-omit-frame-pointer").contains("%rbp"));
    assert!(code("-fzero-call-used-regs=used-gpr").contains("%edi,%edi"));
}

/// Each function runs with little stack left above a guard page, and more memory below that.
const OVERFLOWS: &str = "
    #include <signal.h>
    #include <sys/mman.h>
    #include <ucontext.h>
    #include <unistd.h>
    #define OPAQUE __attribute__((noipa))
    OPAQUE int leaf(char *p) { volatile char room[4000]; room[0] = 1; return room[0]; }
    OPAQUE void touch(char *p) { *(volatile char *)p = 1; }
    volatile unsigned long size;
    void small_frames(void) { char room[4000]; size = leaf(room); }
    void large_frame(void) { char room[20000]; touch(room); }
    void aligned_frame(void) { _Alignas(64) char room[8190]; touch(room); }
    void array(void) { size = 20000; char room[size]; touch(room); }
    void wrapping_array(void) { size = -20000; touch(__builtin_alloca(size)); }
    static void hit(int signal, siginfo_t *info, void *context);
    static char *guard;
    static void hit(int signal, siginfo_t *info, void *context) {
        _exit((unsigned long)((char *)info->si_addr - guard) >= 4096);
    }
    int main(int count, char **words) {
        void (*bodies[])(void) = {small_frames, large_frame, aligned_frame, array, wrapping_array};
        static char other[65536];
        static ucontext_t back, task;
        guard = mmap(0, 1 << 18, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        mprotect(guard += 1 << 17, 4096, PROT_NONE);
        sigaltstack(&(stack_t){.ss_sp = other, .ss_size = sizeof other}, 0);
        struct sigaction action = {.sa_sigaction = hit, .sa_flags = SA_ONSTACK | SA_SIGINFO};
        sigaction(SIGSEGV, &action, 0);
        getcontext(&task);
        task.uc_stack = (stack_t){.ss_sp = guard + 4096, .ss_size = 1024};
        task.uc_link = &back;
        makecontext(&task, bodies[words[1][0] - '0'], 0);
        swapcontext(&back, &task);
        return 2;
    }";

#[test]
fn no_frame_steps_over_a_guard_page() {
    let scratch = Scratch::with(&[("p.c", OVERFLOWS)]);
    for target in LINUX_TARGETS {
        for level in ["-O0", "-O2"] {
            let build = format!("planum cc --target={target} {level} -fstack-clash-protection p.c");
            let run = format!("{} ./a.out $n", emulator(target));
            let script = format!("{build} && for n in 0 1 2 3 4; do {run} || exit 1$n; done");
            scratch.shell(&script).ok();
        }
    }
}

#[test]
fn aligned_locals_are_aligned_and_the_debugger_finds_them() {
    let source = "
        __attribute__((noipa)) void stop(void *a, void *b) {
            if ((long)a % 32 || (long)b % 256) __builtin_trap();
        }
        int work(int n, int b, int c, int d, int e, int f, int stacked) {
            _Alignas(32) int first = 77;
            _Alignas(256) int second = 88;
            int array[n];
            array[0] = stacked;
            stop(&first, &second);
            return first + second + array[0];
        }
        int main(int n, char **words) { return work(n, 0, 0, 0, 0, 0, 5) != 170; }";
    runs_everywhere(source, "");
    let commands = "-ex 'break stop' -ex run -ex up -ex 'print (first * 100 + second) * stacked'";
    let script = format!("planum cc -g p.c && gdb -batch -nx {commands} ./a.out 2>&1");
    let shown = Scratch::with(&[("p.c", source)]).shell(&script).out;
    assert!(shown.contains("$1 = 38940"), "{shown}");
}

#[test]
fn mips_keeps_a_frame_pointer_when_asked() {
    let source = r#"
        int main(void) {
            volatile char local[64] = {0};
            unsigned long fp, sp;
            __asm__ volatile("move %0, $fp; move %1, $sp" : "=r"(fp), "=r"(sp));
            return fp != sp;
        }"#;
    let script = "planum run --target=mips-linux-gnu -O2 -fno-omit-frame-pointer p.c";
    Scratch::with(&[("p.c", source)]).shell(script).ok();
}

#[test]
fn limits_on_the_stack_are_enforced() {
    let source = "void use(char *);
        void fixed(void) { char room[3000]; use(room); }
        void growing(int n) { char room[n]; use(room); }";
    let scratch = Scratch::with(&[("p.c", source)]);
    let compile = |flags: &str| scratch.shell(&format!("planum cc -c {flags} p.c"));
    compile("-Wframe-larger-than=4096 -Werror").ok();
    compile("-Werror=frame-larger-than=1kB -Wno-frame-larger-than").ok();
    compile("-Werror=frame-larger-than=2048").refused("error: in 'fixed', the frame size of 30");
    compile("-Wstack-usage=4096 -Werror").refused("'growing', stack usage might be unbounded");
    compile("-Wframe-larger-than=many").refused("needs a number of bytes");
    let warned = compile("-Werror -Wstack-usage=100 -Wno-error=stack-usage=");
    assert_eq!(warned.status, Some(0));
    assert!(warned.err.starts_with("p.c:2:"), "{warned:?}");
}

#[test]
fn a_function_that_only_jumps_to_another_has_no_frame() {
    let source = "int g(int); int f(int x) { return g(x + 1); }";
    let text = Scratch::with(&[("a.c", source)])
        .shell("planum cc -O2 -S a.c -o -")
        .ok();
    assert!(text.contains("jmp g") && !text.contains("%rsp"), "{text}");
}

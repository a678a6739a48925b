; passes: split-returns
target "x86_64-linux-gnu"

define @bare_exit -> i32 {
entry(%p: ptr, %flag: i1):
    branch %flag, set, exit(i32 0)
set:
    store align 4 i32 7, [%p]
    jump exit(i32 1)
exit(%result: i32):
    return %result
}

define @keep_exit_with_work -> i32 {
entry(%p: ptr, %flag: i1):
    branch %flag, set, exit(i32 0)
set:
    store align 4 i32 7, [%p]
    jump exit(i32 1)
exit(%result: i32):
    store align 4 %result, [%p, 4]
    return %result
}

; expected:

; passes: split-returns
target "x86_64-linux-gnu"

define @bare_exit -> i32 {
entry(%p: ptr, %n: i32):
    %flag: i1 = icmp ne %n, i32 0
    branch %flag, set, exit(i32 0)
set:
    store align 4 i32 7, [%p]
    jump exit(i32 1)
exit(%result: i32):
    return %result
}

define @keep_exit_with_work -> i32 {
entry(%p: ptr, %n: i32):
    %flag: i1 = icmp ne %n, i32 0
    branch %flag, set, exit(i32 0)
set:
    store align 4 i32 7, [%p]
    jump exit(i32 1)
exit(%result: i32):
    store align 4 %result, [%p, 4]
    return %result
}

; expected:
define @bare_exit -> i32 {
b0(%0: ptr, %1: i32):
    %2: i1 = icmp ne %1, i32 0
    branch %2, b1, b2
b1:
    store align 4 i32 7, [%0]
    return i32 1
b2:
    return i32 0
}

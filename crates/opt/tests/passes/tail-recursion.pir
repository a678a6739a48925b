; passes: tail-recursion
target "x86_64-linux-gnu"
function @gcd internal defined
function @keep_frame internal defined
variable @keep_both external align 16 size 16 bytes "\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00"
    reloc 0, 8, @gcd
    reloc 8, 8, @keep_frame

; The call becomes a jump.
define @gcd -> i32 {
b0(%0: i32, %1: i32):
    %2: i1 = icmp ne %1, i32 0
    branch %2, b1, b2
b1:
    %3: i32 = urem %0, %1
    %4: i32 = call @gcd(%1, %3)
    return %4
b2:
    return %0
}

; The callee reads this frame.
define @keep_frame -> i32 {
    $0 = slot 4 align 4
b0(%0: ptr, %1: i32):
    %2: i32 = load int32 align 4 [%0]
    %3: i32 = add nsw %2, i32 1
    store int32 align 4 %3, [$0]
    %4: i1 = icmp ne %1, i32 0
    branch %4, b1, b2
b1:
    %5: i32 = add nsw %1, i32 -1
    %6: i32 = call @keep_frame($0, %5)
    return %6
b2:
    %7: i32 = load int32 align 4 [$0]
    return %7
}

; expected:
define @gcd -> i32 {
b0(%0: i32, %1: i32):
    jump b1(%0, %1)
b1(%2: i32, %3: i32):
    %4: i1 = icmp ne %3, i32 0
    branch %4, b2, b3
b2:
    %5: i32 = urem %2, %3
    jump b1(%3, %5)
b3:
    return %2
}

; passes: simplify
target "x86_64-linux-gnu"
function @g external

; Equal expressions are computed once.
define @repeats -> i32 {
b0(%0: i32, %1: i32):
    %2: i32 = add nsw %0, %1
    %3: i32 = add nsw %1, %0
    %4: i32 = mul nsw %2, %3
    return %4
}

; A branch has decided the inner test.
define @tested -> void {
b0(%0: i32):
    %1: i1 = icmp sgt %0, i32 5
    branch %1, b1, b3
b1:
    %2: i1 = icmp sgt %0, i32 2
    branch %2, b2, b3
b2:
    call @g()
    jump b3
b3:
    return
}

; Signed arithmetic does not wrap.
define @signed_step -> i32 {
b0(%0: i32):
    %1: i32 = add nsw %0, i32 1
    %2: i1 = icmp sgt %1, %0
    %3: i32 = zext %2
    return %3
}

; Only the low half of the sum is wanted.
define @narrow_sum -> i32 {
entry(%sum: i32, %product: i64):
    %wide: i64 = sext %sum
    %more: i64 = add nsw %wide, %product
    %low: i32 = trunc %more
    return %low
}

; Minus zero plus zero is zero.
define @keep_plus_zero -> f64 {
b0(%0: f64):
    %1: f64 = fadd %0, f64 0.0
    return %1
}

; A NaN differs from itself.
define @keep_difference -> f64 {
b0(%0: f64):
    %1: f64 = fsub %0, %0
    return %1
}

; The first comparison is the wider one.
define @keep_undecided -> void {
b0(%0: i32):
    %1: i1 = icmp sgt %0, i32 2
    branch %1, b1, b3
b1:
    %2: i1 = icmp sgt %0, i32 5
    branch %2, b2, b3
b2:
    call @g()
    jump b3
b3:
    return
}

; expected:
define @repeats -> i32 {
b0(%0: i32, %1: i32):
    %2: i32 = add nsw %0, %1
    %3: i32 = mul nsw %2, %2
    return %3
}
define @tested -> void {
b0(%0: i32):
    %1: i1 = icmp sgt %0, i32 5
    branch %1, b1, b2
b1:
    call @g()
    jump b2
b2:
    return
}
define @signed_step -> i32 {
b0(%0: i32):
    return i32 1
}
define @narrow_sum -> i32 {
b0(%0: i32, %1: i64):
    %2: i32 = trunc %1
    %3: i32 = add %0, %2
    return %3
}

; passes: fold
target "x86_64-linux-gnu"
function @g external

; Constants fold, and the dead arm goes.
define @constant -> i32 {
b0(%0: i32):
    %1: i1 = icmp ne i32 0, i32 0
    branch %1, b1, b2
b1:
    call @g()
    jump b2
b2:
    %2: i32 = mul nsw %0, i32 1
    return %2
}

define @doubled_and_halved -> i32 {
b0(%0: i32):
    %1: i32 = shl nsw %0, i32 1
    %2: i32 = sdiv %1, i32 2
    return %2
}

define @below_nan -> i32 {
b0(%0: f64):
    %1: i1 = fcmp signals olt %0, f64 0x7ff8000000000000
    %2: i32 = zext %1
    return %2
}

; Equal expressions are left to `simplify`.
define @keep_repeats -> i32 {
b0(%0: i32, %1: i32):
    %2: i32 = add nsw %0, %1
    %3: i32 = add nsw %0, %1
    %4: i32 = mul nsw %2, %3
    return %4
}

; expected:
define @constant -> i32 {
b0(%0: i32):
    return %0
}
define @doubled_and_halved -> i32 {
b0(%0: i32):
    return %0
}
define @below_nan -> i32 {
b0(%0: f64):
    return i32 0
}

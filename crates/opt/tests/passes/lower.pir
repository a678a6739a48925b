; passes: lower
target "x86_64-linux-gnu"

; A product with the reciprocal.
define @tenth -> i32 {
b0(%0: i32):
    %1: i32 = udiv %0, i32 10
    return %1
}

; One load, in the order of the target.
define @word -> i32 {
b0(%0: ptr):
    %1: i8 = load align 1 [%0]
    %2: i32 = zext %1
    %3: i8 = load align 1 [%0, 1]
    %4: i32 = zext %3
    %5: i32 = shl %4, i32 8
    %6: i32 = or %2, %5
    %7: i8 = load align 1 [%0, 2]
    %8: i32 = zext %7
    %9: i32 = shl %8, i32 16
    %10: i32 = or %6, %9
    %11: i8 = load align 1 [%0, 3]
    %12: i32 = zext %11
    %13: i32 = shl %12, i32 24
    %14: i32 = or %10, %13
    return %14
}

define @keep_variable -> i32 {
b0(%0: i32, %1: i32):
    %2: i32 = udiv %0, %1
    return %2
}

; The bytes are not side by side.
define @keep_gap -> i32 {
b0(%0: ptr):
    %1: i8 = load align 1 [%0]
    %2: i32 = zext %1
    %3: i8 = load align 1 [%0, 2]
    %4: i32 = zext %3
    %5: i32 = shl %4, i32 8
    %6: i32 = or %2, %5
    return %6
}

; expected:
define @tenth -> i32 {
b0(%0: i32):
    %1: i64 = zext %0
    %2: i64 = mul %1, i64 3435973837
    %3: i64 = lshr %2, i64 35
    %4: i32 = trunc %3
    return %4
}
define @word -> i32 {
b0(%0: ptr):
    %1: i32 = load align 1 [%0]
    return %1
}

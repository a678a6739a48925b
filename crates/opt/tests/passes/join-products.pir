; passes: join-products
target "x86_64-linux-gnu"

define @both_halves -> i64 {
entry(%a: i64, %b: i64):
    %low: i64 = mul %a, %b
    %high: i64 = umulhigh %b, %a
    %mixed: i64 = xor %low, %high
    return %mixed
}

define @keep_other_factors -> i64 {
entry(%a: i64, %b: i64):
    %low: i64 = mul %a, %a
    %high: i64 = umulhigh %b, %a
    %mixed: i64 = xor %low, %high
    return %mixed
}

; expected:
define @both_halves -> i64 {
b0(%0: i64, %1: i64):
    %2: i128 = zext %0
    %3: i128 = zext %1
    %4: i128 = mul %2, %3
    %5: i128 = lshr %4, i128 0x40
    %6: i64 = trunc %4
    %7: i64 = trunc %5
    %8: i64 = xor %6, %7
    return %8
}

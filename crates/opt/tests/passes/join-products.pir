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

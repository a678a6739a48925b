; passes: reassociate
target "x86_64-linux-gnu"

; The product is ready last, so it is added last.
define @late_term_first -> i64 {
entry(%x: i64, %a: i64, %b: i64, %c: i64):
    %late: i64 = mul %x, %x
    %one: i64 = add nsw %late, %a
    %two: i64 = sub nsw %one, %b
    %three: i64 = add nsw %two, %c
    return %three
}

; The next turn waits for one `xor`, not two.
define @carried -> i32 {
entry(%p: ptr, %end: ptr):
    jump turn(%p, i32 0)
turn(%at: ptr, %total: i32):
    %a: i32 = load align 4 [%at]
    %one: i32 = xor %total, %a
    %b: i32 = load align 4 [%at, 4]
    %two: i32 = xor %one, %b
    %next: ptr = index %at, i64 8, 1
    %more: i1 = icmp ne %next, %end
    branch %more, turn(%next, %two), done
done:
    return %two
}

define @keep_best_order -> i64 {
entry(%x: i64, %a: i64, %b: i64):
    %late: i64 = mul %x, %x
    %one: i64 = add %a, %b
    %two: i64 = add %one, %late
    return %two
}

define @keep_floats -> f64 {
entry(%x: f64, %a: f64, %b: f64):
    %late: f64 = fmul %x, %x
    %one: f64 = fadd %late, %a
    %two: f64 = fadd %one, %b
    return %two
}

; expected:
define @late_term_first -> i64 {
b0(%0: i64, %1: i64, %2: i64, %3: i64):
    %4: i64 = mul %0, %0
    %5: i64 = sub %1, %2
    %6: i64 = add %5, %3
    %7: i64 = add %6, %4
    return %7
}
define @carried -> i32 {
b0(%0: ptr, %1: ptr):
    jump b1(%0, i32 0)
b1(%2: ptr, %3: i32):
    %4: i32 = load align 4 [%2]
    %5: i32 = load align 4 [%2, 4]
    %6: i32 = xor %4, %5
    %7: i32 = xor %6, %3
    %8: ptr = index %2, i64 8, 1
    %9: i1 = icmp ne %8, %1
    branch %9, b1(%8, %7), b2
b2:
    return %7
}

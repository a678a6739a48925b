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

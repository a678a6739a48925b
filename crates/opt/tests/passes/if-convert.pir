; passes: if-convert
target "x86_64-linux-gnu"

define @larger -> i32 {
b0(%0: i32, %1: i32):
    %2: i1 = icmp sgt %0, %1
    branch %2, b2(%0), b1
b1:
    %3: i32 = add nsw %1, i32 1
    jump b2(%3)
b2(%4: i32):
    return %4
}

; The load may fault.
define @keep_load -> i32 {
b0(%0: ptr):
    %1: i1 = icmp ne %0, ptr 0
    branch %1, b1, b2(i32 0)
b1:
    %2: i32 = load int32 align 4 [%0]
    jump b2(%2)
b2(%3: i32):
    return %3
}

define @keep_division -> i32 {
b0(%0: i32, %1: i32):
    %2: i1 = icmp ne %1, i32 0
    branch %2, b1, b2(i32 0)
b1:
    %3: i32 = sdiv %0, %1
    jump b2(%3)
b2(%4: i32):
    return %4
}

; The product may raise an exception.
define @keep_float -> f64 {
b0(%0: f64, %1: i32):
    %2: i1 = icmp ne %1, i32 0
    branch %2, b1, b2(%0)
b1:
    %3: f64 = fmul %0, %0
    jump b2(%3)
b2(%4: f64):
    return %4
}

; expected:
define @larger -> i32 {
b0(%0: i32, %1: i32):
    %2: i1 = icmp sgt %0, %1
    %3: i32 = add nsw %1, i32 1
    %4: i32 = select %2, %0, %3
    return %4
}

; passes: inline
target "x86_64-linux-gnu"
function @keep_twice internal defined
function @keep_marked external defined no_inline
function @keep_weak weak defined

; This is small enough to copy.
define @keep_twice -> i32 {
b0(%0: i32):
    %1: i32 = add nsw %0, %0
    return %1
}

; The call becomes the body.
define @caller -> i32 {
b0(%0: i32):
    %1: i32 = call @keep_twice(%0)
    %2: i32 = add nsw %1, i32 1
    return %2
}

define @keep_marked -> i32 {
b0(%0: i32):
    return %0
}

define @keep_weak -> i32 {
b0(%0: i32):
    return %0
}

; One callee is marked, and the linker may replace the other.
define @keep_calls -> i32 {
b0(%0: i32):
    %1: i32 = call @keep_marked(%0)
    %2: i32 = call @keep_weak(%0)
    %3: i32 = add nsw %1, %2
    return %3
}

; expected:
define @caller -> i32 {
b0(%0: i32):
    %1: i32 = add nsw %0, %0
    %2: i32 = add nsw %1, i32 1
    return %2
}

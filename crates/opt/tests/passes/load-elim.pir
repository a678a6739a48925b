; passes: load-elim
target "x86_64-linux-gnu"
function @take external
function @g external

; A store gives a load its value.
define @forwarded -> i32 {
b0(%0: ptr, %1: ptr):
    store int32 align 4 i32 1, [%0]
    store float align 4 f32 2.0, [%1]
    %2: i32 = load int32 align 4 [%0]
    return %2
}

; Each path has a value, which becomes a block parameter.
define @joined -> i32 {
b0(%0: ptr, %1: i32):
    %2: i1 = icmp ne %1, i32 0
    branch %2, b1, b2
b1:
    call @g()
    store int32 align 4 i32 1, [%0]
    jump b3
b2:
    store int32 align 4 i32 2, [%0]
    jump b3
b3:
    %3: i32 = load int32 align 4 [%0]
    return %3
}

; The volatile load might not come back, but a slot can be read in any case.
define @past_a_stop -> i32 {
    $0 = slot 4 align 4
entry(%flag: i32):
    %is_known: i1 = icmp ne %flag, i32 0
    call @take($0)
    branch %is_known, known, join
known:
    store align 4 i32 1, [$0]
    jump join
join:
    %device: i16 = load volatile int16 align 4 [ptr 4096]
    %value: i32 = load int32 align 4 [$0]
    return %value
}

; The pointers may be equal.
define @keep_aliased -> i32 {
b0(%0: ptr, %1: ptr):
    store int32 align 4 i32 1, [%0]
    store int32 align 4 i32 2, [%1]
    %2: i32 = load int32 align 4 [%0]
    return %2
}

; A call may write it.
define @keep_after_call -> i32 {
b0(%0: ptr):
    store int32 align 4 i32 1, [%0]
    call @g()
    %1: i32 = load int32 align 4 [%0]
    return %1
}

define @keep_volatile -> i32 {
b0(%0: ptr):
    store volatile int32 align 4 i32 1, [%0]
    %1: i32 = load volatile int32 align 4 [%0]
    return %1
}

; expected:
define @forwarded -> i32 {
b0(%0: ptr, %1: ptr):
    store int32 align 4 i32 1, [%0]
    store float align 4 f32 2.0, [%1]
    return i32 1
}
define @joined -> i32 {
b0(%0: ptr, %1: i32):
    %2: i1 = icmp ne %1, i32 0
    branch %2, b1, b2
b1:
    call @g()
    store int32 align 4 i32 1, [%0]
    jump b3(i32 1)
b2:
    store int32 align 4 i32 2, [%0]
    jump b3(i32 2)
b3(%3: i32):
    return %3
}
define @past_a_stop -> i32 {
    $0 = slot 4 align 4
b0(%0: i32):
    %1: i1 = icmp ne %0, i32 0
    call @take($0)
    branch %1, b1, b2
b1:
    store align 4 i32 1, [$0]
    jump b3(i32 1)
b2:
    %2: i32 = load int32 align 4 [$0]
    jump b3(%2)
b3(%3: i32):
    %4: i16 = load volatile int16 align 4 [ptr 4096]
    return %3
}

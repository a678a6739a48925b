; passes: promote
target "x86_64-linux-gnu"
function @use external

; A variable that two paths set becomes a block parameter.
define @join -> i32 {
    $0 = slot 4 align 4
    $1 = slot 4 align 4
b0(%0: i32):
    store int32 align 4 %0, [$0]
    %1: i32 = load int32 align 4 [$0]
    %2: i1 = icmp ne %1, i32 0
    branch %2, b1, b2
b1:
    store int32 align 4 i32 1, [$1]
    jump b3
b2:
    store int32 align 4 i32 2, [$1]
    jump b3
b3:
    %3: i32 = load int32 align 4 [$1]
    return %3
}

; A struct is followed through a copy.
define @copied -> i32 {
    $0 = slot 8 align 8
    $1 = slot 8 align 4
b0(%0: ptr):
    store pointer align 8 %0, [$0]
    %1: ptr = load pointer align 8 [$0]
    copy align 4 $1, %1, i64 8
    store int32 align 4 i32 1, [$1]
    %2: i32 = load int32 align 4 [$1]
    %3: i32 = load int32 align 4 [$1, 4]
    %4: i32 = add nsw %2, %3
    return %4
}

; A union is read through another member.
define @punned -> i32 {
    $0 = slot 4 align 4
    $1 = slot 4 align 4
b0(%0: f32):
    store float align 4 %0, [$0]
    %1: f32 = load float align 4 [$0]
    store align 4 %1, [$1]
    %2: i32 = load align 4 [$1]
    return %2
}

; A callee sees the slot.
define @keep_escaped -> i32 {
    $0 = slot 4 align 4
b0:
    store int32 align 4 i32 1, [$0]
    call @use($0)
    %0: i32 = load int32 align 4 [$0]
    return %0
}

; A volatile variable stays in memory.
define @keep_volatile -> i32 {
    $0 = slot 4 align 4
b0:
    store volatile int32 align 4 i32 1, [$0]
    %0: i32 = load volatile int32 align 4 [$0]
    return %0
}

; expected:
define @join -> i32 {
b0(%0: i32):
    %1: i1 = icmp ne %0, i32 0
    branch %1, b1(i32 1), b1(i32 2)
b1(%2: i32):
    return %2
}
define @copied -> i32 {
b0(%0: ptr):
    %1: i32 = load align 4 [%0, 4]
    %2: i32 = add nsw i32 1, %1
    return %2
}
define @punned -> i32 {
b0(%0: f32):
    %1: i32 = bitcast %0
    return %1
}

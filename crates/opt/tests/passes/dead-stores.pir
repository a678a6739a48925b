; passes: dead-stores
target "x86_64-linux-gnu"
function @use external
function @g external

; The second store covers the first.
define @covered -> void {
b0(%0: ptr):
    store int32 align 4 i32 1, [%0]
    store int32 align 4 i32 2, [%0]
    return
}

; Nothing reads a local after the return.
define @dying -> void {
    $0 = slot 4 align 4
b0:
    call @use($0)
    store int32 align 4 i32 1, [$0]
    return
}

; The load may see the first store.
define @keep_read -> i32 {
b0(%0: ptr, %1: ptr):
    store int32 align 4 i32 1, [%0]
    %2: i32 = load int32 align 4 [%1]
    store int32 align 4 i32 2, [%0]
    return %2
}

; So may the callee.
define @keep_before_call -> void {
b0(%0: ptr):
    store int32 align 4 i32 1, [%0]
    call @g()
    store int32 align 4 i32 2, [%0]
    return
}

define @keep_volatile -> void {
b0(%0: ptr):
    store volatile int32 align 4 i32 1, [%0]
    store volatile int32 align 4 i32 2, [%0]
    return
}

; expected:
define @covered -> void {
b0(%0: ptr):
    store int32 align 4 i32 2, [%0]
    return
}
define @dying -> void {
    $0 = slot 4 align 4
b0:
    call @use($0)
    return
}

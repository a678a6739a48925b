; passes: share
; level: Os
target "x86_64-linux-gnu"
function @g external
function @take external
function @get external

; Both arms end alike.
define @same_end -> void {
b0(%0: i32, %1: ptr):
    %2: i1 = icmp ne %0, i32 0
    branch %2, b1, b2
b1:
    call @g()
    store int32 align 4 i32 1, [%1]
    call @take(i32 7)
    jump b3
b2:
    %3: i32 = call @get()
    store int32 align 4 i32 1, [%1]
    call @take(i32 7)
    jump b3
b3:
    return
}

define @keep_other_calls -> void {
b0(%0: i32):
    %1: i1 = icmp ne %0, i32 0
    branch %1, b1, b2
b1:
    call @g()
    jump b3
b2:
    %2: i32 = call @get()
    jump b3
b3:
    return
}

; expected:
define @same_end -> void {
b0(%0: i32, %1: ptr):
    %2: i1 = icmp ne %0, i32 0
    branch %2, b1, b2
b1:
    call @g()
    jump b3
b2:
    %3: i32 = call @get()
    jump b3
b3:
    store int32 align 4 i32 1, [%1]
    call @take(i32 7)
    return
}

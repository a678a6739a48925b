; passes: share-returns
; level: Os
target "x86_64-linux-gnu"
function @g external
function @take external

define @two -> i32 {
b0(%0: i32):
    %1: i1 = icmp ne %0, i32 0
    branch %1, b1, b2
b1:
    call @g()
    return i32 1
b2:
    call @take(%0)
    return i32 2
}

define @keep_one -> i32 {
b0(%0: i32):
    return %0
}

; expected:
define @two -> i32 {
b0(%0: i32):
    %1: i1 = icmp ne %0, i32 0
    branch %1, b1, b2
b1:
    call @g()
    jump b3(i32 1)
b2:
    call @take(%0)
    jump b3(i32 2)
b3(%2: i32):
    return %2
}

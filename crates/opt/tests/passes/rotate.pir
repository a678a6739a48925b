; passes: rotate
target "x86_64-linux-gnu"
function @take external

; The test moves to the bottom, behind a guard.
define @counted -> void {
b0(%0: i32):
    jump b1(i32 0)
b1(%1: i32):
    %2: i1 = icmp slt %1, %0
    branch %2, b2, b3
b2:
    call @take(%1)
    %3: i32 = add nsw %1, i32 1
    jump b1(%3)
b3:
    return
}

define @keep_bottom_test -> void {
b0(%0: i32):
    jump b1(%0)
b1(%1: i32):
    call @take(%1)
    %2: i32 = add nsw %1, i32 -1
    %3: i1 = icmp ne %2, i32 0
    branch %3, b1(%2), b2
b2:
    return
}

; expected:
define @counted -> void {
b0(%0: i32):
    %1: i1 = icmp slt i32 0, %0
    branch %1, b1(i32 0), b2
b1(%2: i32):
    call @take(%2)
    %3: i32 = add nsw %2, i32 1
    %4: i1 = icmp slt %3, %0
    branch %4, b1(%3), b2
b2:
    return
}

; passes: merge-tests
target "x86_64-linux-gnu"
function @g external
function @take external

; Two tests become one of a range.
define @range -> void {
b0(%0: i32):
    %1: i1 = icmp sge %0, i32 48
    branch %1, b1, b3
b1:
    %2: i1 = icmp sle %0, i32 57
    branch %2, b2, b3
b2:
    call @g()
    jump b3
b3:
    return
}

define @keep_two_values -> void {
b0(%0: i32, %1: i32):
    %2: i1 = icmp sge %0, i32 48
    branch %2, b1, b3
b1:
    %3: i1 = icmp sle %1, i32 57
    branch %3, b2, b3
b2:
    call @g()
    jump b3
b3:
    return
}

define @keep_call_between -> void {
b0(%0: i32):
    %1: i1 = icmp sge %0, i32 48
    branch %1, b1, b3
b1:
    call @take(%0)
    %2: i1 = icmp sle %0, i32 57
    branch %2, b2, b3
b2:
    call @g()
    jump b3
b3:
    return
}

; expected:
define @range -> void {
b0(%0: i32):
    switch %0, b2, b1 {48 to 57: 1}
b1:
    call @g()
    jump b2
b2:
    return
}

; passes: layout
target "x86_64-linux-gnu"
function @g external
function @take external

; The unlikely arm goes to the end.
define @rare -> void {
b0(%0: i32):
    %1: i1 = icmp ne %0, i32 0
    branch unlikely %1, b1, b2
b1:
    call @g()
    jump b2
b2:
    call @take(%0)
    return
}

define @keep_straight -> void {
b0:
    call @g()
    return
}

; expected:
define @rare -> void {
b0(%0: i32):
    %1: i1 = icmp ne %0, i32 0
    branch unlikely %1, b2, b1
b1:
    call @take(%0)
    return
b2:
    call @g()
    jump b1
}

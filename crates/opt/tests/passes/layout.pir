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

; Most turns of the search fail its first test, so the end of the loop comes right after that.
define @search -> void {
entry(%p: ptr, %end: ptr):
    jump turn(%p)
turn(%at: ptr):
    %a: i32 = load align 4 [%at]
    %first: i1 = icmp eq %a, i32 5
    branch %first, second, next
second:
    %b: i32 = load align 4 [%at, 4]
    %both: i1 = icmp eq %b, i32 6
    branch %both, found, next
found:
    store align 4 i32 0, [%at]
    jump next
next:
    %after: ptr = index %at, i64 1, 8
    %more: i1 = icmp ne %after, %end
    branch %more, turn(%after), done
done:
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
define @search -> void {
b0(%0: ptr, %1: ptr):
    jump b1(%0)
b1(%2: ptr):
    %3: i32 = load align 4 [%2]
    %4: i1 = icmp eq %3, i32 5
    branch %4, b3, b2
b2:
    %5: ptr = index %2, i64 1, 8
    %6: i1 = icmp ne %5, %1
    branch %6, b1(%5), b5
b3:
    %7: i32 = load align 4 [%2, 4]
    %8: i1 = icmp eq %7, i32 6
    branch %8, b4, b2
b4:
    store align 4 i32 0, [%2]
    jump b2
b5:
    return
}

; passes: induction
target "x86_64-linux-gnu"

; The counter widens, and the address is stepped.
define @strided -> void {
b0(%0: ptr, %1: i32):
    %2: i1 = icmp sgt %1, i32 0
    branch %2, b1(i32 0), b2
b1(%3: i32):
    %4: i64 = sext %3
    %5: ptr = index %0, %4, 20
    store int32 align 4 i32 1, [%5]
    %6: i32 = add nsw %3, i32 1
    %7: i1 = icmp slt %6, %1
    branch %7, b1(%6), b2
b2:
    return
}

; This index may wrap.
define @keep_wrapping -> void {
b0(%0: ptr, %1: i32, %2: i32):
    %3: i1 = icmp ne %1, %2
    branch %3, b1(%1), b2
b1(%4: i32):
    %5: i64 = zext %4
    %6: ptr = index %0, %5, 1
    store align 1 i8 1, [%6]
    %7: i32 = add %4, i32 3
    %8: i1 = icmp ne %7, %2
    branch %8, b1(%7), b2
b2:
    return
}

; An unsigned counter that cannot wrap becomes wide too.
define @unsigned_counter -> void {
entry(%p: ptr, %count: i32):
    jump turn(i32 0)
turn(%i: i32):
    %wide: i64 = zext %i
    %at: ptr = index %p, %wide, 4
    store align 4 i32 7, [%at]
    %next: i32 = add nuw %i, i32 1
    %more: i1 = icmp ult %next, %count
    branch %more, turn(%next), done
done:
    return
}

; expected:
define @strided -> void {
b0(%0: ptr, %1: i32):
    %2: i1 = icmp sgt %1, i32 0
    branch %2, b1, b3
b1:
    %3: i64 = sext %1
    jump b2(%0, i64 0)
b2(%4: ptr, %5: i64):
    store int32 align 4 i32 1, [%4]
    %6: i64 = add nsw %5, i64 1
    %7: i1 = icmp slt %6, %3
    %8: ptr = index %4, i64 20, 1
    %9: i64 = add nsw %5, i64 1
    branch %7, b2(%8, %9), b3
b3:
    return
}
define @unsigned_counter -> void {
b0(%0: ptr, %1: i32):
    %2: i64 = zext %1
    jump b1(i64 0)
b1(%3: i64):
    %4: ptr = index %0, %3, 4
    store align 4 i32 7, [%4]
    %5: i64 = add nsw %3, i64 1
    %6: i1 = icmp ult %5, %2
    %7: i64 = add nsw %3, i64 1
    branch %6, b1(%7), b2
b2:
    return
}

; passes: widen
target "x86_64-linux-gnu"

; Only some turns step the index, and all extend it.
define @stepped_at_times -> i32 {
entry(%p: ptr, %start: i32):
    jump turn(%start)
turn(%i: i32):
    %wide: i64 = sext %i
    %at: ptr = index %p, %wide, 4
    %x: i32 = load volatile align 4 [%at]
    %is_zero: i1 = icmp eq %x, i32 0
    branch %is_zero, turn(%i), step
step:
    %next: i32 = add nsw %i, i32 1
    %more: i1 = icmp slt %next, %x
    branch %more, turn(%next), done
done:
    return %i
}

; Bytes from two loads meet, and one way has none.
define @loaded_bytes -> i32 {
entry(%p: ptr, %n: i32):
    switch %n, join(undef i8), first, second {1: 1, 2: 2}
first:
    %a: i8 = load [%p]
    jump join(%a)
second:
    %b: i8 = load [%p, 1]
    jump join(%b)
join(%byte: i8):
    %result: i32 = zext %byte
    return %result
}

define @keep_step_that_may_wrap -> void {
entry(%p: ptr, %start: i32):
    jump turn(%start)
turn(%i: i32):
    %wide: i64 = sext %i
    %at: ptr = index %p, %wide, 4
    store align 4 i32 0, [%at]
    %next: i32 = add %i, i32 1
    %more: i1 = icmp ne %next, i32 0
    branch %more, turn(%next), done
done:
    return
}

; expected:
define @stepped_at_times -> i32 {
b0(%0: ptr, %1: i32):
    %2: i64 = sext %1
    jump b1(%2)
b1(%3: i64):
    %4: i32 = trunc %3
    %5: ptr = index %0, %3, 4
    %6: i32 = load volatile align 4 [%5]
    %7: i1 = icmp eq %6, i32 0
    branch %7, b1(%3), b2
b2:
    %8: i64 = add nsw %3, i64 1
    %9: i32 = trunc %8
    %10: i1 = icmp slt %9, %6
    branch %10, b1(%8), b3
b3:
    return %4
}
define @loaded_bytes -> i32 {
b0(%0: ptr, %1: i32):
    switch %1, b3(i64 0), b1, b2 {1: 1, 2: 2}
b1:
    %2: i8 = load align 1 [%0]
    %3: i64 = zext %2
    jump b3(%3)
b2:
    %4: i8 = load align 1 [%0, 1]
    %5: i64 = zext %4
    jump b3(%5)
b3(%6: i64):
    %7: i32 = trunc %6
    return %7
}

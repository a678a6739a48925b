; passes: unroll-early
target "x86_64-linux-gnu"

; Its statements can then share lanes.
define @three_turns -> void {
entry(%p: ptr):
    jump turn(i64 0)
turn(%i: i64):
    %at: ptr = index %p, %i, 4
    store int32 align 4 i32 7, [%at]
    %next: i64 = add nsw %i, i64 1
    %more: i1 = icmp slt %next, i64 3
    branch %more, turn(%next), done
done:
    return
}

; A longer loop is better vectorized as a loop.
define @keep_sixteen_turns -> void {
entry(%p: ptr):
    jump turn(i64 0)
turn(%i: i64):
    %at: ptr = index %p, %i, 4
    store int32 align 4 i32 7, [%at]
    %next: i64 = add nsw %i, i64 1
    %more: i1 = icmp slt %next, i64 16
    branch %more, turn(%next), done
done:
    return
}

define @keep_volatile -> void {
entry(%p: ptr):
    jump turn(i64 0)
turn(%i: i64):
    %at: ptr = index %p, %i, 4
    store volatile int32 align 4 i32 7, [%at]
    %next: i64 = add nsw %i, i64 1
    %more: i1 = icmp slt %next, i64 3
    branch %more, turn(%next), done
done:
    return
}

; expected:
define @three_turns -> void {
b0(%0: ptr):
    %1: ptr = index %0, i64 0, 4
    store int32 align 4 i32 7, [%1]
    %2: i64 = add nsw i64 0, i64 1
    %3: ptr = index %0, %2, 4
    store int32 align 4 i32 7, [%3]
    %4: i64 = add nsw %2, i64 1
    %5: ptr = index %0, %4, 4
    store int32 align 4 i32 7, [%5]
    return
}

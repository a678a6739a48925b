; passes: retest
target "x86_64-linux-gnu"

define @count_down -> void {
entry(%p: ptr, %count: i32):
    jump turn(%count)
turn(%n: i32):
    store volatile align 4 %n, [%p]
    %next: i32 = add %n, i32 -1
    %more: i1 = icmp ne %n, i32 0
    branch %more, turn(%next), done
done:
    return
}

; The step wraps when the least number leaves the loop.
define @keep_ordered_test -> void {
entry(%p: ptr, %count: i32):
    jump turn(%count)
turn(%n: i32):
    store volatile align 4 %n, [%p]
    %next: i32 = add %n, i32 -1
    %more: i1 = icmp sgt %n, i32 0
    branch %more, turn(%next), done
done:
    return
}

; expected:
define @count_down -> void {
b0(%0: ptr, %1: i32):
    jump b1(%1)
b1(%2: i32):
    store volatile align 4 %2, [%0]
    %3: i32 = add %2, i32 -1
    %4: i1 = icmp ne %3, i32 -1
    branch %4, b1(%3), b2
b2:
    return
}

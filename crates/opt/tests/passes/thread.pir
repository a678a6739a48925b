; passes: thread
target "x86_64-linux-gnu"
function @g external
function @take external
function @get external

; Each way into the second test decides it.
define @decided -> void {
b0(%0: i32):
    %1: i1 = icmp ne %0, i32 0
    branch %1, b1, b2
b1:
    call @g()
    jump b3(i32 1)
b2:
    call @take(i32 1)
    jump b3(i32 0)
b3(%2: i32):
    %3: i1 = icmp ne %2, i32 0
    branch %3, b4, b5
b4:
    call @take(i32 2)
    jump b5
b5:
    return
}

; Neither does here.
define @keep_unknown -> void {
b0(%0: i32):
    %1: i1 = icmp ne %0, i32 0
    branch %1, b1, b2
b1:
    %2: i32 = call @get()
    jump b3(%2)
b2:
    %3: i32 = call @get()
    %4: i32 = add nsw %3, i32 1
    jump b3(%4)
b3(%5: i32):
    %6: i1 = icmp ne %5, i32 0
    branch %6, b4, b5
b4:
    call @take(i32 2)
    jump b5
b5:
    return
}

; expected:
define @decided -> void {
b0(%0: i32):
    %1: i1 = icmp ne %0, i32 0
    branch %1, b1, b2
b1:
    call @g()
    call @take(i32 2)
    jump b3
b2:
    call @take(i32 1)
    jump b3
b3:
    return
}

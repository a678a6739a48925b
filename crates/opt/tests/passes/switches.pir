; passes: switches
target "x86_64-linux-gnu"
function @g external
function @take external
function @use external
function @get external

; The switch only picks constants.
define @table -> i32 {
b0(%0: i32):
    switch %0, b1(i32 0), b1(i32 7), b1(i32 3), b1(i32 19), b1(i32 4), b1(i32 11) {0: 1, 1: 2, 2: 3, 3: 4, 4: 5}
b1(%1: i32):
    return %1
}

; One range is a branch.
define @one_range -> void {
b0(%0: i32):
    switch %0, b2, b1 {3: 1, 4: 1, 5: 1}
b1:
    call @g()
    jump b2
b2:
    return
}

define @keep_calls -> void {
b0(%0: i32):
    switch %0, b5, b1, b2, b3, b4 {0: 1, 1: 2, 2: 3, 3: 4}
b1:
    call @g()
    jump b5
b2:
    call @take(i32 1)
    jump b5
b3:
    call @use(ptr 0)
    jump b5
b4:
    %1: i32 = call @get()
    jump b5
b5:
    return
}

; expected:
define @table -> i32 {
b0(%0: i32):
    %1: i1 = icmp ule %0, i32 4
    branch %1, b1, b2(i32 0)
b1:
    %2: i64 = zext %0
    %3: ptr = index @0, %2, 1
    %4: i8 = load align 1 [%3]
    %5: i32 = sext %4
    jump b2(%5)
b2(%6: i32):
    return %6
}
define @one_range -> void {
b0(%0: i32):
    %1: i32 = add %0, i32 -3
    %2: i1 = icmp ule %1, i32 2
    branch %2, b1, b2
b1:
    call @g()
    jump b2
b2:
    return
}

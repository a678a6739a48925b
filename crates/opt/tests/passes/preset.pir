; passes: preset
; level: Os
target "mipsel-linux-gnu"
function @get external
function @take external

; The constant is set before the branch.
define @early -> void {
b0(%0: i32):
    %1: i1 = icmp ne %0, i32 0
    branch %1, b1, b2(i32 5)
b1:
    %2: i32 = call @get()
    jump b2(%2)
b2(%3: i32):
    call @take(%3)
    return
}

define @keep_variable -> void {
b0(%0: i32, %1: i32):
    %2: i1 = icmp ne %0, i32 0
    branch %2, b1, b2(%1)
b1:
    %3: i32 = call @get()
    jump b2(%3)
b2(%4: i32):
    call @take(%4)
    return
}

; expected:
define @early -> void {
b0(%0: i32):
    %1: i1 = icmp ne %0, i32 0
    %2: i32 = move i32 5
    branch %1, b1, b2(%2)
b1:
    %3: i32 = call @get()
    jump b2(%3)
b2(%4: i32):
    call @take(%4)
    return
}

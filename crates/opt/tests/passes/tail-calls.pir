; passes: tail-calls
target "x86_64-linux-gnu"
function @get external
function @use external

define @last -> i32 {
b0:
    %0: i32 = call @get()
    return %0
}

; The callee reads this frame.
define @keep_frame -> void {
    $0 = slot 4 align 4
b0:
    call @use($0)
    return
}

define @keep_not_last -> i32 {
b0:
    %0: i32 = call @get()
    %1: i32 = add nsw %0, i32 1
    return %1
}

; expected:
define @last -> i32 {
b0:
    %0: i32 = call tail @get()
    return %0
}

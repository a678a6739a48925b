; passes: operands
target "mipsel-linux-gnu"

; The upper half of a far offset is added once.
define @far -> void {
b0(%0: ptr):
    store int32 align 4 i32 1, [%0, 80000]
    store int32 align 4 i32 2, [%0, 80004]
    store int32 align 4 i32 3, [%0, 80008]
    return
}

define @keep_near -> void {
b0(%0: ptr):
    store int32 align 4 i32 1, [%0, 4]
    store int32 align 4 i32 2, [%0, 8]
    return
}

; expected:
define @far -> void {
b0(%0: ptr):
    %1: ptr = index %0, i32 65536, 1
    %2: ptr = move %1
    store int32 align 4 i32 1, [%2, 14464]
    store int32 align 4 i32 2, [%2, 14468]
    store int32 align 4 i32 3, [%2, 14472]
    return
}

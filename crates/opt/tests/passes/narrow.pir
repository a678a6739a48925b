; passes: narrow
target "x86_64-linux-gnu"

; The byte is extended once, to the greater width.
define @two_widths -> i64 {
b0(%0: ptr, %1: ptr):
    %2: i8 = load align 1 [%0]
    %3: i32 = zext %2
    store int32 align 4 %3, [%1]
    %4: i64 = zext %2
    return %4
}

define @keep_one_width -> i64 {
b0(%0: ptr):
    %1: i8 = load align 1 [%0]
    %2: i64 = zext %1
    return %2
}

; expected:
define @two_widths -> i64 {
b0(%0: ptr, %1: ptr):
    %2: i8 = load align 1 [%0]
    %3: i64 = zext %2
    %4: i32 = trunc %3
    store int32 align 4 %4, [%1]
    return %3
}

; passes: vectorize-wide
target "x86_64-linux-gnu"

; Statements that fill a whole register are taken before the loop around them.
define @add_four -> void {
entry(%p: ptr, %q: ptr):
    %to: ptr = restrict %p
    %from: ptr = restrict %q
    %a0: i32 = load int32 align 4 [%from]
    %b0: i32 = load int32 align 4 [%to]
    %c0: i32 = add %a0, %b0
    store int32 align 4 %c0, [%to]
    %a1: i32 = load int32 align 4 [%from, 4]
    %b1: i32 = load int32 align 4 [%to, 4]
    %c1: i32 = add %a1, %b1
    store int32 align 4 %c1, [%to, 4]
    %a2: i32 = load int32 align 4 [%from, 8]
    %b2: i32 = load int32 align 4 [%to, 8]
    %c2: i32 = add %a2, %b2
    store int32 align 4 %c2, [%to, 8]
    %a3: i32 = load int32 align 4 [%from, 12]
    %b3: i32 = load int32 align 4 [%to, 12]
    %c3: i32 = add %a3, %b3
    store int32 align 4 %c3, [%to, 12]
    return
}

; Half a register is left for the loop vectorizer to try first.
define @keep_two -> void {
entry(%p: ptr, %q: ptr):
    %to: ptr = restrict %p
    %from: ptr = restrict %q
    %a0: i32 = load int32 align 4 [%from]
    %b0: i32 = load int32 align 4 [%to]
    %c0: i32 = add %a0, %b0
    store int32 align 4 %c0, [%to]
    %a1: i32 = load int32 align 4 [%from, 4]
    %b1: i32 = load int32 align 4 [%to, 4]
    %c1: i32 = add %a1, %b1
    store int32 align 4 %c1, [%to, 4]
    return
}

; expected:
define @add_four -> void {
b0(%0: ptr, %1: ptr):
    %2: ptr = restrict %0
    %3: ptr = restrict %1
    %4: <4 x i32> = load int32 align 4 [%2]
    %5: <4 x i32> = load int32 align 4 [%3]
    %6: <4 x i32> = add %5, %4
    store int32 align 4 %6, [%2]
    return
}

; passes: settle
target "x86_64-linux-gnu"

; What is still unknown now gets the cautious answer.
define @unknown -> i64 {
entry(%p: ptr, %x: i32):
    %known: i1 = is_constant (%x)
    %most: i64 = object_size (%p)
    %least: i64 = min_object_size (%p)
    %size: i64 = select %known, %least, %most
    return %size
}

; The greater of two objects.
define @either -> i64 {
    $small = slot 8 align 1
    $large = slot 24 align 1
entry(%c: i32):
    %test: i1 = icmp ne %c, i32 0
    %p: ptr = select %test, $small, $large+4
    %size: i64 = object_size (%p)
    return %size
}

define @keep_no_questions -> i32 {
entry(%x: i32):
    %same: i32 = add %x, i32 0
    return %same
}

; expected:
define @unknown -> i64 {
b0(%0: ptr, %1: i32):
    return i64 -1
}
define @either -> i64 {
b0(%0: i32):
    return i64 20
}

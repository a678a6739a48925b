; passes: members
target "x86_64-linux-gnu"

; Six bytes are left of the member, though the object has more.
define @inside -> i64 {
    $object = slot 32 align 4
entry:
    %member: ptr = member_bound ($object+4, i64 8)
    %inner: ptr = index %member, i64 2, 1
    %size: i64 = object_size member (%inner)
    return %size
}

; A caller may know.
define @keep_parameter -> i64 {
entry(%p: ptr):
    %size: i64 = object_size member (%p)
    return %size
}

; expected:
define @inside -> i64 {
b0:
    return i64 6
}

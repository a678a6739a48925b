; passes: compact
target "x86_64-linux-gnu"

; Nothing uses the first slot.
define @unused_slot -> i32 {
    $unused = slot 64 align 8
    $used = slot 4 align 4
entry:
    %x: i32 = load align 4 [$used]
    return %x
}

define @keep_tidy -> i32 {
entry(%x: i32):
    return %x
}

; expected:
define @unused_slot -> i32 {
    $0 = slot 4 align 4
b0:
    %0: i32 = load align 4 [$0]
    return %0
}

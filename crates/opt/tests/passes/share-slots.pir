; passes: share-slots
target "x86_64-linux-gnu"
function @use external

; One slot ends before the other starts.
define @in_turn -> void {
    $first = slot 100 align 4
    $second = slot 200 align 8
entry:
    lifetime_start ($first)
    call @use($first)
    lifetime_end ($first)
    lifetime_start ($second)
    call @use($second)
    lifetime_end ($second)
    return
}

; Both are in use at once, so only the marks go.
define @nested -> void {
    $outer = slot 100 align 4
    $inner = slot 100 align 4
entry:
    lifetime_start ($outer)
    lifetime_start ($inner)
    call @use($outer, $inner)
    lifetime_end ($inner)
    lifetime_end ($outer)
    return
}

; Without marks a slot lasts until the return.
define @keep_unmarked -> void {
    $first = slot 100 align 4
    $second = slot 100 align 4
entry:
    call @use($first)
    call @use($second)
    return
}

; expected:
define @in_turn -> void {
    $0 = slot 200 align 8
b0:
    call @use($0)
    call @use($0)
    return
}
define @nested -> void {
    $0 = slot 100 align 4
    $1 = slot 100 align 4
b0:
    call @use($0, $1)
    return
}

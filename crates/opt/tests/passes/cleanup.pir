; passes: cleanup
target "x86_64-linux-gnu"
function @g external

; An unused product, a block that only jumps, and a parameter that always gets one value.
define @trivial -> i32 {
entry(%x: i32, %c: i32):
    %unused: i32 = mul %x, %x
    %test: i1 = icmp ne %c, i32 0
    branch %test, calls, hops
calls:
    call @g()
    jump join(%x)
hops:
    jump join(%x)
join(%same: i32):
    return %same
}

; Nothing uses these results, but the instructions have effects.
define @keep_effects -> void {
entry(%p: ptr):
    %read: i32 = load volatile align 4 [%p]
    %called: i32 = call @g()
    return
}

; A loop without effects is not assumed to end.
define @keep_endless -> void {
entry:
    jump again
again:
    jump again
}

; expected:
define @trivial -> i32 {
b0(%0: i32, %1: i32):
    %2: i1 = icmp ne %1, i32 0
    branch %2, b1, b2
b1:
    call @g()
    jump b2
b2:
    return %0
}

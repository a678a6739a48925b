; passes: sink
target "x86_64-linux-gnu"
function @take external

; Only one arm needs the product.
define @one_arm -> void {
b0(%0: i32, %1: i32, %2: i32):
    %3: i32 = mul nsw %0, %1
    %4: i1 = icmp ne %2, i32 0
    branch %4, b1, b2
b1:
    call @take(%3)
    jump b2
b2:
    return
}

define @keep_out_of_loop -> void {
b0(%0: i32, %1: i32, %2: i32):
    %3: i32 = mul nsw %0, %1
    jump b1(%2)
b1(%4: i32):
    call @take(%3)
    %5: i32 = add nsw %4, i32 -1
    %6: i1 = icmp ne %5, i32 0
    branch %6, b1(%5), b2
b2:
    return
}

; The store may change what is loaded.
define @keep_before_store -> void {
b0(%0: ptr, %1: ptr, %2: i32):
    %3: i32 = load int32 align 4 [%0]
    store int32 align 4 i32 1, [%1]
    %4: i1 = icmp ne %2, i32 0
    branch %4, b1, b2
b1:
    call @take(%3)
    jump b2
b2:
    return
}

; A load goes down a chain of tests, as far as the first block that writes.
define @load_down_tests -> i32 {
entry(%p: ptr, %q: ptr, %a_word: i32, %b_word: i32, %c_word: i32):
    %a: i1 = icmp ne %a_word, i32 0
    %b: i1 = icmp ne %b_word, i32 0
    %c: i1 = icmp ne %c_word, i32 0
    %loaded: i32 = load align 4 [%p]
    branch %a, second, out
second:
    branch %b, third, out
third:
    store align 4 i32 0, [%q]
    branch %c, last, out
last:
    return %loaded
out:
    return i32 0
}

; expected:
define @one_arm -> void {
b0(%0: i32, %1: i32, %2: i32):
    %3: i1 = icmp ne %2, i32 0
    branch %3, b1, b2
b1:
    %4: i32 = mul nsw %0, %1
    call @take(%4)
    jump b2
b2:
    return
}
define @load_down_tests -> i32 {
b0(%0: ptr, %1: ptr, %2: i32, %3: i32, %4: i32):
    %5: i1 = icmp ne %2, i32 0
    branch %5, b1, b4
b1:
    %6: i1 = icmp ne %3, i32 0
    branch %6, b2, b4
b2:
    %7: i1 = icmp ne %4, i32 0
    %8: i32 = load align 4 [%0]
    store align 4 i32 0, [%1]
    branch %7, b3, b4
b3:
    return %8
b4:
    return i32 0
}

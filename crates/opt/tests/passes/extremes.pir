; passes: extremes
target "x86_64-linux-gnu"

define @minimum -> i32 {
entry(%x: i32, %y: i32):
    %is_less: i1 = icmp slt %x, i32 67
    branch %is_less, join(%x), join(i32 67)
join(%result: i32):
    return %result
}

define @keep_other_choice -> i32 {
entry(%x: i32, %y: i32):
    %is_less: i1 = icmp slt %x, i32 67
    branch %is_less, join(%y), join(i32 67)
join(%result: i32):
    return %result
}

; expected:

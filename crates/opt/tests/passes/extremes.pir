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
define @minimum -> i32 {
b0(%0: i32, %1: i32):
    %2: i1 = icmp slt %0, i32 67
    %3: i32 = select %2, %0, i32 67
    return %3
}

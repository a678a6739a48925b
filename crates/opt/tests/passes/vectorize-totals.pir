; passes: vectorize-totals
target "x86_64-linux-gnu"

; The lanes are added up after the loop.
define @sum_rows -> i32 {
entry(%rows: ptr, %count: i64):
    jump turn(i64 0, i32 5)
turn(%i: i64, %total: i32):
    %row: ptr = index %rows, %i, 16
    %four: <4 x i32> = load align 4 [%row]
    %upper: <4 x i32> = shuffle (%four, %four, i32 2, i32 3, i32 0, i32 1)
    %two: <4 x i32> = add %four, %upper
    %second: <4 x i32> = shuffle (%two, %two, i32 1, i32 0, i32 3, i32 2)
    %one: <4 x i32> = add %two, %second
    %sum: i32 = extract %one, 0
    %grown: i32 = add %total, %sum
    %next: i64 = add %i, i64 1
    %more: i1 = icmp ne %next, %count
    branch %more, turn(%next, %grown), done
done:
    return %grown
}

; Each turn needs its own total.
define @keep_running_total -> i32 {
entry(%rows: ptr, %count: i64):
    jump turn(i64 0, i32 5)
turn(%i: i64, %total: i32):
    %row: ptr = index %rows, %i, 16
    %four: <4 x i32> = load align 4 [%row]
    %upper: <4 x i32> = shuffle (%four, %four, i32 2, i32 3, i32 0, i32 1)
    %two: <4 x i32> = add %four, %upper
    %second: <4 x i32> = shuffle (%two, %two, i32 1, i32 0, i32 3, i32 2)
    %one: <4 x i32> = add %two, %second
    %sum: i32 = extract %one, 0
    %grown: i32 = add %total, %sum
    store align 4 %grown, [%row]
    %next: i64 = add %i, i64 1
    %more: i1 = icmp ne %next, %count
    branch %more, turn(%next, %grown), done
done:
    return %grown
}

; expected:
define @sum_rows -> i32 {
b0(%0: ptr, %1: i64):
    %2: <4 x i32> = splat i32 0
    jump b1(i64 0, %2)
b1(%3: i64, %4: <4 x i32>):
    %5: ptr = index %0, %3, 16
    %6: <4 x i32> = load align 4 [%5]
    %7: <4 x i32> = add %4, %6
    %8: <4 x i32> = shuffle (%7, %7, i32 2, i32 3, i32 0, i32 1)
    %9: <4 x i32> = add %7, %8
    %10: <4 x i32> = shuffle (%9, %9, i32 1, i32 0, i32 3, i32 2)
    %11: <4 x i32> = add %9, %10
    %12: i32 = extract %11, 0
    %13: i32 = add i32 5, %12
    %14: i64 = add %3, i64 1
    %15: i1 = icmp ne %14, %1
    branch %15, b1(%14, %7), b2
b2:
    return %13
}

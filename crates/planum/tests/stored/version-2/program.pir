target "x86_64-linux-gnu"
file 0 "program.c"
function @start internal rank 4 defined constructor 65535
variable @counter internal align 8 size 8 bytes "\bc\9axV4\12\00\00"
function @heavier internal
function @sum internal defined
function @classify external defined
function @main external defined
variable @table external align 16 size 64 bytes "\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\07\00\00\00\00\00\00\00\00\00\00\00\00\00\e0?"
variable @names internal align 16 constant size 24 bytes "\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00"
    reloc 0, 8, @0
    reloc 8, 8, @1
    reloc 16, 8, @2
function @puts external library
variable @0 internal constant mergeable size 5 bytes "zero\00"
variable @1 internal constant mergeable size 4 bytes "one\00"
variable @2 internal constant mergeable size 4 bytes "two\00"

define @start -> void protect_strong no_tail_calls !0 {
    !0 = 0:11:42
    !1 = 0:11:63
    !2 = 0:11:67
b0:
    %0: i64 = load align 8 [@counter] !1
    %1: i64 = add %0, i64 1 !1
    store align 8 %1, [@counter] !1
    return !2
}

define @sum -> i32 variadic 1 protect_strong no_tail_calls !0 {
    $0 = slot 24 align 16 array
    !0 = 0:18:12
    !1 = 0:20:5
    !2 = 0:22:14
    !3 = 0:22:23
    !4 = 0:22:46
    !5 = 0:22:43
    !6 = 0:22:33
    !7 = 0:22:33
    !8 = 0:24:5
b0(%0: i32):
    va_start ($0) !1
    jump b1(i32 0, i32 0) !2
b1(%1: i32, %2: i32):
    %3: i1 = icmp slt %2, %0 !3
    branch %3, b2, b3 !3
b2:
    %4: i32 = va_arg ($0) !4
    %5: i32 = add nsw %1, %4 !5
    %6: i32 = add nsw %2, i32 1 !6
    jump b1(%5, %6) !7
b3:
    return %1 !8
}

define @classify -> i32 protect_strong no_tail_calls !0 {
    !0 = 0:28:5
    !1 = 0:29:5
    !2 = 0:32:14
    !3 = 0:30:19
    !4 = 0:31:14
b0(%0: i32):
    switch %0, b1, b2, b3 {1 to 3: 1, 10: 2} !1
b1:
    return i32 0 !2
b2:
    return i32 1 !3
b3:
    return i32 2 !4
}

define @main -> i32 protect_strong no_tail_calls !0 {
    $0 = slot 16 align 16
    !0 = 0:36:5
    !1 = 0:37:11
    !2 = 0:38:5
    !3 = 0:38:13
    !4 = 0:39:17
    !5 = 0:39:24
    !6 = 0:13:20 in @heavier !5
    !7 = 0:14:17 in @heavier !5
    !8 = 0:14:17 in @heavier !5
    !9 = 0:14:33 in @heavier !5
    !10 = 0:14:5 in @heavier !5
    !11 = 0:40:9
    !12 = 0:40:46
    !13 = 0:40:63
    !14 = 0:40:76
    !15 = 0:41:47
    !16 = 0:41:35
    !17 = 0:41:23
    !18 = 0:41:9
    !19 = 0:41:9
    !20 = 0:41:66
    !21 = 0:41:75
    !22 = 0:42:5
    !23 = 0:42:16
    !24 = 0:29:5 in @classify !23
    !25 = 0:42:16
    !26 = 0:42:15
    !27 = 0:42:5
    !28 = 0:43:1
b0(%0: i32, %1: ptr):
    store align 16 i32 1, [$0] !1
    store align 4 i32 2, [$0, 4] !1
    store align 8 i32 3, [$0, 8] !1
    store align 4 %0, [$0, 12] !1
    %2: <4 x i32> = load align 16 [$0] !2
    %3: <4 x i32> = mul %2, %2 !3
    store align 16 %3, [$0] !3
    %4: i64 = load align 8 [@table, 32] !4
    %5: f64 = load align 8 [@table, 40] !4
    %6: i32 = add nsw %0, i32 2 !4
    jump b1(%5, %6) !6
b1(%7: f64, %8: i32):
    %9: i1 = icmp ne %8, i32 0 !7
    branch %9, b2, b3 !7
b2:
    %10: i32 = add nsw %8, i32 -1 !8
    %11: f64 = fadd %7, %7 !9
    jump b1(%11, %10) !10
b3:
    %12: i64 = load align 8 [@counter] !11
    %13: i1 = icmp ne %12, i64 20015998343869 !11
    branch %13, b6, b4 !11
b4:
    %14: i1 = icmp ne %4, i64 7 !12
    branch %14, b6, b5 !12
b5:
    %15: i1 = fcmp une %7, f64 4.0 !13
    branch %15, b6, b7 !13
b6:
    return i32 1 !14
b7:
    %16: i32 = load align 4 [$0, 12] !15
    %17: i32 = load align 8 [$0, 8] !16
    %18: i32 = load align 4 [$0, 4] !17
    %19: i32 = call variadic 1 @sum(i32 3, %18, %17, %16) !18
    %20: i1 = icmp ne %19, i32 14 !18
    branch %20, b9, b8 !18
b8:
    %21: i64 = sext %0 !19
    %22: ptr = index %1, %21, 8 !19
    %23: ptr = load align 8 [%22] !20
    %24: i1 = icmp ne %23, ptr 0 !20
    branch %24, b9, b10 !20
b9:
    return i32 2 !21
b10:
    %25: i32 = mul nsw %0, i32 10 !22
    switch %25, b11(i64 0), b11(i64 1), b11(i64 2) {1 to 3: 1, 10: 2} !24
b11(%26: i64):
    %27: ptr = index @names, %26, 8 !25
    %28: ptr = load align 8 [%27] !26
    %29: i32 = call @puts(%28) !27
    return i32 0 !28
}

target "x86_64-linux-gnu"
file 0 "program.c"
function @start internal defined constructor 65535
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

define @start -> void !0 {
    !0 = 0:11:42
    !1 = 0:11:63
    !2 = 0:11:67
b0:
    %0: i64 = load int64 align 8 [@counter] !1
    %1: i64 = add %0, i64 1 !1
    store int64 align 8 %1, [@counter] !1
    return !2
}

define @sum -> i32 variadic 1 !0 {
    $0 = slot 24 align 16 array
    !0 = 0:18:12
    !1 = 0:20:5
    !2 = 0:22:14
    !3 = 0:22:23
    !4 = 0:22:46
    !5 = 0:22:43
    !6 = 0:22:33
    !7 = 0:24:5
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
    jump b1(%5, %6) !6
b3:
    return %1 !7
}

define @classify -> i32 !0 {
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

define @main -> i32 !0 {
    $0 = slot 16 align 16
    !0 = 0:36:5
    !1 = 0:37:11
    !2 = 0:38:5
    !3 = 0:38:13
    !4 = 0:39:17
    !5 = 0:39:24
    !6 = 0:13:20 in @heavier !5
    !7 = 0:14:17 in @heavier !5
    !8 = 0:14:33 in @heavier !5
    !9 = 0:14:5 in @heavier !5
    !10 = 0:40:9
    !11 = 0:40:46
    !12 = 0:40:63
    !13 = 0:40:76
    !14 = 0:41:23
    !15 = 0:41:35
    !16 = 0:41:47
    !17 = 0:41:9
    !18 = 0:41:66
    !19 = 0:41:75
    !20 = 0:42:5
    !21 = 0:42:16
    !22 = 0:29:5 in @classify !21
    !23 = 0:42:15
    !24 = 0:42:5
    !25 = 0:43:1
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
    %10: i32 = add nsw %8, i32 -1 !7
    %11: f64 = fadd %7, %7 !8
    jump b1(%11, %10) !9
b3:
    %12: i64 = load int64 align 8 [@counter] !10
    %13: i1 = icmp ne %12, i64 20015998343869 !10
    branch %13, b6, b4 !10
b4:
    %14: i1 = icmp ne %4, i64 7 !11
    branch %14, b6, b5 !11
b5:
    %15: i1 = fcmp une %7, f64 0x4010000000000000 !12
    branch %15, b6, b7 !12
b6:
    return i32 1 !13
b7:
    %16: i32 = load int32 align 4 [$0, 4] !14
    %17: i32 = load int32 align 8 [$0, 8] !15
    %18: i32 = load int32 align 4 [$0, 12] !16
    %19: i32 = call variadic 1 @sum(i32 3, %16, %17, %18) !17
    %20: i1 = icmp ne %19, i32 14 !17
    branch %20, b9, b8 !17
b8:
    %21: i64 = sext %0 !17
    %22: ptr = index %1, %21, 8 !17
    %23: ptr = load pointer align 8 [%22] !18
    %24: i1 = icmp ne %23, ptr 0 !18
    branch %24, b9, b10 !18
b9:
    return i32 2 !19
b10:
    %25: i32 = mul nsw %0, i32 10 !20
    switch %25, b11(i32 0), b11(i32 1), b11(i32 2) {1 to 3: 1, 10: 2} !22
b11(%26: i32):
    %27: i64 = sext %26 !21
    %28: ptr = index @names, %27, 8 !21
    %29: ptr = load pointer align 8 [%28] !23
    %30: i32 = call @puts(%29) !24
    return i32 0 !25
}

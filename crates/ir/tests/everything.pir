target "x86_64-linux-gnu"
file 0 "a \"b\".c"
assembly ".text\n"
variable @0 internal align 8 constant mergeable size 24 bytes "hi\00"
    reloc 8, 8, @f+4
    reloc 16, 4, @1 minus @1
variable @"odd name" weak visibility hidden section ".x" used thread_local local_exec
alias @a external of @0-1
label @1 internal
function @g external no_return cold constructor 101 call_error "no"
function @f external defined

define @f -> i32 variadic 2 passing(direct, by_value 32 align 8) !0 {
    $0 = slot 16 align 16 array
    !0 = 0:1:5
    !1 = 0:7:2 in @g !0
    @1 = b3
b0(%0: i32, %1: ptr):
    %2: i32 = add nsw %0, i32 -1 !1
    %3: i1 = icmp slt %2, undef i32
    %4: f64 = stof %2
    %5: i1 = fcmp une %4, f64 1.0
    %6: ptr = index $0+4, i64 2, 4
    %7: struct 16 align 8 {0: ptr, 8: f64} = build (%6, %4)
    %8: ptr = extract %7, 0
    %9: <4 x i32> = splat %2
    store volatile align 16 %9, [$0]
    %10: i32 = load acquire int32 align 4 [%8, -4]
    copy overlapping align 1 %1, @a, i64 3
    fill volatile align 2 %1, i8 0, i64 2
    %11: i32 = atomic nand seq_cst %1, %10
    %12: i32 = compare_swap relaxed %1, %10, %11
    fence release
    %13: ptr = thread_local @"odd name"
    %14: ptr = alloca align 16 (i64 32)
    call returns_twice variadic 1 routine memset(%13, ptr 0)
    %15: i32 = asm volatile memory "inc %0" [early_out "r", tied 0 "0", reads "m"] clobber "rax" (%12, %14)
    branch unlikely %3, b1(%15), b2
b1(%16: i32):
    switch %16, b2, b1(i32 0) {-3 to 4: 1, 9: 1}
b2:
    indirect_jump @1, b3
b3:
    %17: i32 = select %5, %0, %2
    return %17
}

; passes: vectorize
target "x86_64-linux-gnu"

; Four turns at once, and the old loop for the rest.
define @add -> void {
b0(%0: ptr, %1: ptr, %2: i64):
    %3: ptr = restrict %0
    %4: ptr = restrict %1
    %5: i1 = icmp sgt %2, i64 0
    branch %5, b1(i64 0), b2
b1(%6: i64):
    %7: ptr = index %4, %6, 4
    %8: i32 = load int32 align 4 [%7]
    %9: ptr = index %3, %6, 4
    %10: i32 = load int32 align 4 [%9]
    %11: i32 = add nsw %10, %8
    store int32 align 4 %11, [%9]
    %12: i64 = add nsw %6, i64 1
    %13: i1 = icmp slt %12, %2
    branch %13, b1(%12), b2
b2:
    return
}

; The members stay as they lie, and their factors repeat in the lanes.
define @members -> void {
entry(%points: ptr):
    jump turn(i64 0)
turn(%i: i64):
    %at: ptr = index %points, %i, 12
    %x: f32 = load align 4 [%at]
    %new_x: f32 = fmul %x, f32 3.0
    store align 4 %new_x, [%at]
    %y: f32 = load align 4 [%at, 4]
    %new_y: f32 = fmul %y, f32 5.0
    store align 4 %new_y, [%at, 4]
    %z: f32 = load align 4 [%at, 8]
    %new_z: f32 = fmul %z, f32 7.0
    store align 4 %new_z, [%at, 8]
    %next: i64 = add nsw %i, i64 1
    %goes_on: i1 = icmp slt %next, i64 1024
    branch %goes_on, turn(%next), done
done:
    return
}

; Each turn needs the one before.
define @keep_recurrence -> void {
b0(%0: ptr, %1: i64):
    %2: i1 = icmp sgt %1, i64 1
    branch %2, b1(i64 1), b2
b1(%3: i64):
    %4: ptr = index %0, %3, 4
    %5: i32 = load int32 align 4 [%4, -4]
    %6: i32 = mul nsw %5, i32 3
    store int32 align 4 %6, [%4]
    %7: i64 = add nsw %3, i64 1
    %8: i1 = icmp slt %7, %1
    branch %8, b1(%7), b2
b2:
    return
}

define @keep_volatile -> void {
b0(%0: ptr, %1: i64):
    %2: i1 = icmp sgt %1, i64 0
    branch %2, b1(i64 0), b2
b1(%3: i64):
    %4: ptr = index %0, %3, 4
    %5: i32 = load volatile int32 align 4 [%4]
    %6: i32 = add nsw %5, i32 1
    store volatile int32 align 4 %6, [%4]
    %7: i64 = add nsw %3, i64 1
    %8: i1 = icmp slt %7, %1
    branch %8, b1(%7), b2
b2:
    return
}

; expected:
define @add -> void {
b0(%0: ptr, %1: ptr, %2: i64):
    %3: ptr = restrict %0
    %4: ptr = restrict %1
    %5: i1 = icmp sgt %2, i64 0
    branch %5, b1, b9
b1:
    %6: i1 = icmp uge %2, i64 4
    %7: i1 = icmp sgt %2, i64 1
    branch %6, b2, b8(i64 0)
b2:
    branch likely %7, b3, b8(i64 0)
b3:
    %8: i64 = and %2, i64 -16
    %9: i1 = icmp ne %8, i64 0
    branch %9, b4(i64 0), b5
b4(%10: i64):
    %11: ptr = index %3, %10, 4
    %12: <4 x i32> = load int32 align 4 [%11]
    %13: ptr = index %4, %10, 4
    %14: <4 x i32> = load int32 align 4 [%13]
    %15: <4 x i32> = add %12, %14
    store int32 align 4 %15, [%11]
    %16: <4 x i32> = load int32 align 4 [%11, 16]
    %17: <4 x i32> = load int32 align 4 [%13, 16]
    %18: <4 x i32> = add %16, %17
    store int32 align 4 %18, [%11, 16]
    %19: <4 x i32> = load int32 align 4 [%11, 32]
    %20: <4 x i32> = load int32 align 4 [%13, 32]
    %21: <4 x i32> = add %19, %20
    store int32 align 4 %21, [%11, 32]
    %22: <4 x i32> = load int32 align 4 [%11, 48]
    %23: <4 x i32> = load int32 align 4 [%13, 48]
    %24: <4 x i32> = add %22, %23
    store int32 align 4 %24, [%11, 48]
    %25: i64 = add %10, i64 16
    %26: i1 = icmp ne %25, %8
    branch %26, b4(%25), b5
b5:
    %27: i64 = and %2, i64 -4
    %28: i1 = icmp ne %27, %8
    branch %28, b6(%8), b7
b6(%29: i64):
    %30: ptr = index %3, %29, 4
    %31: <4 x i32> = load int32 align 4 [%30]
    %32: ptr = index %4, %29, 4
    %33: <4 x i32> = load int32 align 4 [%32]
    %34: <4 x i32> = add %31, %33
    store int32 align 4 %34, [%30]
    %35: i64 = add %29, i64 4
    %36: i1 = icmp ne %35, %27
    branch %36, b6(%35), b7
b7:
    %37: i1 = icmp slt %27, %2
    branch %37, b8(%27), b9
b8(%38: i64):
    %39: ptr = index %4, %38, 4
    %40: i32 = load int32 align 4 [%39]
    %41: ptr = index %3, %38, 4
    %42: i32 = load int32 align 4 [%41]
    %43: i32 = add nsw %42, %40
    store int32 align 4 %43, [%41]
    %44: i64 = add nsw %38, i64 1
    %45: i1 = icmp slt %44, %2
    branch unlikely %45, b8(%44), b9
b9:
    return
}
define @members -> void {
b0(%0: ptr):
    branch i1 1, b1, b5(i64 0)
b1:
    branch i1 1, b2, b5(i64 0)
b2:
    %1: <4 x f32> = build (f32 3.0, f32 5.0, f32 7.0, f32 3.0)
    %2: <4 x f32> = build (f32 5.0, f32 7.0, f32 3.0, f32 5.0)
    %3: <4 x f32> = build (f32 7.0, f32 3.0, f32 5.0, f32 7.0)
    %4: <4 x f32> = build (f32 3.0, f32 5.0, f32 7.0, f32 3.0)
    %5: <4 x f32> = build (f32 5.0, f32 7.0, f32 3.0, f32 5.0)
    %6: <4 x f32> = build (f32 7.0, f32 3.0, f32 5.0, f32 7.0)
    jump b3(i64 0)
b3(%7: i64):
    %8: ptr = index %0, %7, 12
    %9: <4 x f32> = load align 1 [%8]
    %10: <4 x f32> = fmul %9, %1
    %11: <4 x f32> = load align 1 [%8, 16]
    %12: <4 x f32> = fmul %11, %2
    %13: <4 x f32> = load align 1 [%8, 32]
    %14: <4 x f32> = fmul %13, %3
    store align 1 %10, [%8]
    store align 1 %12, [%8, 16]
    store align 1 %14, [%8, 32]
    %15: <4 x f32> = load align 1 [%8, 48]
    %16: <4 x f32> = fmul %15, %4
    %17: <4 x f32> = load align 1 [%8, 64]
    %18: <4 x f32> = fmul %17, %5
    %19: <4 x f32> = load align 1 [%8, 80]
    %20: <4 x f32> = fmul %19, %6
    store align 1 %16, [%8, 48]
    store align 1 %18, [%8, 64]
    store align 1 %20, [%8, 80]
    %21: i64 = add %7, i64 8
    %22: i1 = icmp ne %21, i64 1024
    branch %22, b3(%21), b4
b4:
    branch i1 0, b5(i64 1024), b6
b5(%23: i64):
    %24: ptr = index %0, %23, 12
    %25: f32 = load align 4 [%24]
    %26: f32 = fmul %25, f32 3.0
    store align 4 %26, [%24]
    %27: f32 = load align 4 [%24, 4]
    %28: f32 = fmul %27, f32 5.0
    store align 4 %28, [%24, 4]
    %29: f32 = load align 4 [%24, 8]
    %30: f32 = fmul %29, f32 7.0
    store align 4 %30, [%24, 8]
    %31: i64 = add nsw %23, i64 1
    %32: i1 = icmp slt %31, i64 1024
    branch unlikely %32, b5(%31), b6
b6:
    return
}

; Each value in main is checked against its expected one. The status is the number of the first that is wrong.
; A test puts the target's triple before this text.

@a = private unnamed_addr constant [2 x i8] c"a\00"
@b = private unnamed_addr constant [2 x i8] c"b\00"
@names = private constant [2 x i32] [i32 trunc (i64 sub (i64 ptrtoint (ptr @a to i64), i64 ptrtoint (ptr @names to i64)) to i32), i32 trunc (i64 sub (i64 ptrtoint (ptr @b to i64), i64 ptrtoint (ptr @names to i64)) to i32)]
@wide = internal global i72 -5
@seventy = internal global i8 70
@labels = internal constant [2 x ptr] [ptr blockaddress(@jump, %first), ptr blockaddress(@jump, %second)]

define internal { i64, [2 x i8] } @triple(i1 zeroext %flag) {
  %byte = sext i1 %flag to i8
  %whole = insertvalue { i64, [2 x i8] } { i64 1, [2 x i8] c"xy" }, i8 %byte, 1, 1
  ret { i64, [2 x i8] } %whole
}

; The exit comes before the loop that defines what it uses.
define internal i32 @count(i32) {
  br label %loop
exit:
  ret i32 %next
loop:
  %total = phi i32 [ 0, %1 ], [ %next, %loop ], [ %next, %loop ]
  %left = phi i32 [ %0, %1 ], [ %fewer, %loop ], [ %fewer, %loop ]
  %next = add nsw i32 %total, %left
  %fewer = add i32 %left, -1
  switch i32 %fewer, label %loop [
    i32 0, label %exit
    i32 1, label %loop
  ]
}

define internal i32 @jump(i32 %which) {
entry:
  %entry.address = getelementptr [2 x ptr], ptr @labels, i32 0, i32 %which
  %target = load ptr, ptr %entry.address
  indirectbr ptr %target, [label %first, label %second]
first:
  br label %second
second:
  %result = phi i32 [ 10, %first ], [ 20, %entry ]
  ret i32 %result
}

declare void @exit(i32)

define internal void @check(i32 %number, i1 %holds) {
  br i1 %holds, label %right, label %wrong
wrong:
  call void @exit(i32 %number)
  unreachable
right:
  ret void
}

define i32 @main(i32 %one) {
  %slot = alloca [32 x i8], align 16
  %seventy = load volatile i8, ptr @seventy
  %v1 = add i24 8388607, 8388610
  %ok1 = icmp eq i24 %v1, 1
  call void @check(i32 1, i1 %ok1)
  %v2 = sdiv i24 -9, 2
  %ok2 = icmp eq i24 %v2, -4
  call void @check(i32 2, i1 %ok2)
  %v3 = ashr i24 -256, 4
  %ok3 = icmp eq i24 %v3, -16
  call void @check(i32 3, i1 %ok3)
  %v4 = mul i3 3, 3
  %ok4 = icmp eq i3 %v4, 1
  call void @check(i32 4, i1 %ok4)
  %v5 = add i1 true, true
  %ok5 = icmp eq i1 %v5, false
  call void @check(i32 5, i1 %ok5)
  %v6 = icmp slt i5 -1, 1
  %ok6 = icmp eq i1 %v6, true
  call void @check(i32 6, i1 %ok6)
  %v7 = icmp slt i1 true, false
  %ok7 = icmp eq i1 %v7, true
  call void @check(i32 7, i1 %ok7)
  %v8 = sext i7 -2 to i33
  %ok8 = icmp eq i33 %v8, -2
  call void @check(i32 8, i1 %ok8)
  %v9 = zext i7 -2 to i32
  %ok9 = icmp eq i32 %v9, 126
  call void @check(i32 9, i1 %ok9)
  %v10 = fptosi double -3.5 to i64
  %ok10 = icmp eq i64 %v10, -3
  call void @check(i32 10, i1 %ok10)
  %v11 = shl i200 -3, 130
  %ok11 = icmp eq i200 %v11, -4083388403051261561560495289181218537472
  call void @check(i32 11, i1 %ok11)
  %v12 = ashr i200 -6805647338418769269267492148635364229120, 131
  %ok12 = icmp eq i200 %v12, -3
  call void @check(i32 12, i1 %ok12)
  %v13 = add i200 340282366920938463463374607431768211455, 1
  %ok13 = icmp eq i200 %v13, 340282366920938463463374607431768211456
  call void @check(i32 13, i1 %ok13)
  %v14 = sub i200 0, 1
  %ok14 = icmp eq i200 %v14, -1
  call void @check(i32 14, i1 %ok14)
  %v15 = mul i129 18446744073709551619, 9223372036854775813
  %ok15 = icmp eq i129 %v15, 170141183460469231851591140194996191247
  call void @check(i32 15, i1 %ok15)
  %v16 = sext i9 -4 to i136
  %ok16 = icmp eq i136 %v16, -4
  call void @check(i32 16, i1 %ok16)
  %v17 = trunc i136 65537 to i16
  %ok17 = icmp eq i16 %v17, 1
  call void @check(i32 17, i1 %ok17)
  %v18 = icmp sgt i136 1, -1
  %ok18 = icmp eq i1 %v18, true
  call void @check(i32 18, i1 %ok18)
  %count = zext i8 %seventy to i200
  %v19 = lshr i200 -1, %count
  %ok19 = icmp eq i200 %v19, 1361129467683753853853498429727072845823
  call void @check(i32 19, i1 %ok19)
  store i56 -2, ptr %slot
  %v20 = load i56, ptr %slot
  %ok20 = icmp eq i56 %v20, -2
  call void @check(i32 20, i1 %ok20)
  store i136 1361129467683753853853498429727072845831, ptr %slot
  %v21 = load i136, ptr %slot
  %ok21 = icmp eq i136 %v21, 1361129467683753853853498429727072845831
  call void @check(i32 21, i1 %ok21)
  %v22 = load i72, ptr @wide
  %ok22 = icmp eq i72 %v22, -5
  call void @check(i32 22, i1 %ok22)
  %v23 = call i32 @llvm.fshl.i32(i32 1, i32 -2147483648, i32 33)
  %ok23 = icmp eq i32 %v23, 3
  call void @check(i32 23, i1 %ok23)
  %v24 = call i8 @llvm.fshr.i8(i8 1, i8 2, i8 %seventy)
  %ok24 = icmp eq i8 %v24, 4
  call void @check(i32 24, i1 %ok24)
  %v25 = call i16 @llvm.bitreverse.i16(i16 3)
  %ok25 = icmp eq i16 %v25, -16384
  call void @check(i32 25, i1 %ok25)
  %v26 = call i24 @llvm.ctlz.i24(i24 1, i1 false)
  %ok26 = icmp eq i24 %v26, 23
  call void @check(i32 26, i1 %ok26)
  %v27 = call i32 @llvm.cttz.i32(i32 0, i1 false)
  %ok27 = icmp eq i32 %v27, 32
  call void @check(i32 27, i1 %ok27)
  %v28 = call i48 @llvm.bswap.i48(i48 1)
  %ok28 = icmp eq i48 %v28, 1099511627776
  call void @check(i32 28, i1 %ok28)
  %v29 = call i8 @llvm.sadd.sat.i8(i8 -100, i8 -100)
  %ok29 = icmp eq i8 %v29, -128
  call void @check(i32 29, i1 %ok29)
  %v30 = call i32 @llvm.usub.sat.i32(i32 1, i32 2)
  %ok30 = icmp eq i32 %v30, 0
  call void @check(i32 30, i1 %ok30)
  %v31 = call i8 @llvm.scmp.i8.i32(i32 -1, i32 2)
  %ok31 = icmp eq i8 %v31, -1
  call void @check(i32 31, i1 %ok31)
  %v32 = call i32 @llvm.abs.i32(i32 -7, i1 false)
  %ok32 = icmp eq i32 %v32, 7
  call void @check(i32 32, i1 %ok32)
  %v33 = call i8 @llvm.fptosi.sat.i8.f64(double 1.0e3)
  %ok33 = icmp eq i8 %v33, 127
  call void @check(i32 33, i1 %ok33)
  %product = call { i16, i1 } @llvm.smul.with.overflow.i16(i16 256, i16 128)
  %v34 = extractvalue { i16, i1 } %product, 1
  %ok34 = icmp eq i1 %v34, true
  call void @check(i32 34, i1 %ok34)
  %v35 = call i1 @llvm.is.fpclass.f64(double -0.0, i32 32)
  %ok35 = icmp eq i1 %v35, true
  call void @check(i32 35, i1 %ok35)
  %v36 = call i1 @llvm.is.fpclass.f32(float 1.0, i32 519)
  %ok36 = icmp eq i1 %v36, false
  call void @check(i32 36, i1 %ok36)
  %signed = call double @llvm.copysign.f64(double 2.5, double -1.0)
  %floor = call double @llvm.floor.f64(double %signed)
  %v37 = fptosi double %floor to i32
  %ok37 = icmp eq i32 %v37, -3
  call void @check(i32 37, i1 %ok37)
  %sum = add <4 x i32> <i32 1, i32 2, i32 3, i32 4>, splat (i32 10)
  %mask = icmp ugt <4 x i32> %sum, splat (i32 12)
  %picked = select <4 x i1> %mask, <4 x i32> %sum, <4 x i32> splat (i32 1)
  %v38 = call i32 @llvm.vector.reduce.add.v4i32(<4 x i32> %picked)
  %ok38 = icmp eq i32 %v38, 29
  call void @check(i32 38, i1 %ok38)
  %bits = bitcast <4 x i1> %mask to i4
  %v39 = call i4 @llvm.ctpop.i4(i4 %bits)
  %ok39 = icmp eq i4 %v39, 2
  call void @check(i32 39, i1 %ok39)
  %three = shufflevector <4 x i32> %sum, <4 x i32> poison, <3 x i32> <i32 3, i32 0, i32 poison>
  %v40 = extractelement <3 x i32> %three, i32 %one
  %ok40 = icmp eq i32 %v40, 11
  call void @check(i32 40, i1 %ok40)
  %triple = call { i64, [2 x i8] } @triple(i1 zeroext true)
  %v41 = extractvalue { i64, [2 x i8] } %triple, 1, 1
  %ok41 = icmp eq i8 %v41, -1
  call void @check(i32 41, i1 %ok41)
  %v42 = call i32 @count(i32 5)
  %ok42 = icmp eq i32 %v42, 15
  call void @check(i32 42, i1 %ok42)
  %name = call ptr @llvm.load.relative.i32(ptr @names, i32 4)
  %v43 = load i8, ptr %name
  %ok43 = icmp eq i8 %v43, 98
  call void @check(i32 43, i1 %ok43)
  %v44 = load i8, ptr getelementptr (i8, ptr @a, i32 1)
  %ok44 = icmp eq i8 %v44, 0
  call void @check(i32 44, i1 %ok44)
  %v45 = call i32 @jump(i32 %one)
  %ok45 = icmp eq i32 %v45, 20
  call void @check(i32 45, i1 %ok45)
  %minus = sext i32 -7 to i200
  %size = call i200 @llvm.abs.i200(i200 %minus, i1 false)
  %v46 = call i200 @llvm.umin.i200(i200 %minus, i200 %size)
  %ok46 = icmp eq i200 %v46, 7
  call void @check(i32 46, i1 %ok46)
  ret i32 0
}

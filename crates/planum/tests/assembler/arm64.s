	.include "common.s"
	.text
	.globl start
	.type start, %function
start:	.cfi_startproc
	stp x29, x30, [sp, #-32]!	// A comment.
	.cfi_def_cfa_offset 32
	.cfi_offset 29, -32
	.cfi_offset x30, -24
	mov x29, sp
	adrp x0, first + 8
	add x0, x0, :lo12:first + 8
	ldr w1, [x0, #:lo12:last]
	adrp x2, :got:outside
	ldr x2, [x2, :got_lo12:outside]
	add x3, x3, #:tprel_hi12:own, lsl #12
	add x3, x3, #:tprel_lo12_nc:own
	mov w4, -1; mov x4, 0x10000; mov x4, 0xff00ff00ff00ff00; movk x4, 7, lsl 32
	ldr x5, [x0, 3]; ldrb w5, [x0], 1; ldrsh x5, [x0, w1, sxtw 1]; ldp q0, q1, [x0, 32]
	add x6, x6, -4; cmp w6, w7, lsr 3; ubfx x6, x7, 4, 5; lsl w6, w7, 3; cset w6, hi
	ldaxr w8, [x0]; stlxr w9, w8, [x0]; dmb ish; mrs x8, tpidr_el0
	fadd d0, d1, d2; fmov s0, 1.5; add v0.4s, v1.4s, v2.4s; mov v0.h[3], w1; ld1 {v0.16b}, [x0]
2:	b.ne 2b
	cbz w0, 3f
	tbnz x0, 40, 3f
	adr x1, 3f
	bl outside
	b start
3:	ldp x29, x30, [sp], 32
	.cfi_def_cfa_offset 0
	ret
	.cfi_endproc
	.size start, . - start
	.data
	.hword 1
	.word 2
	.xword start

	.include "common.s"
	.text
	.globl start
	.type start, @function
start:	.cfi_startproc
	.cfi_personality 0x9b, first
	.cfi_lsda 0x1b, last
	push %rbp
	.cfi_adjust_cfa_offset 8
	.cfi_rel_offset %rbp, 0
	mov %rsp, %rbp
	.cfi_def_cfa_register rbp
1:	lock incl (%rdi)
	lock; xadd %ax, 8(%r12,%r13,4)
	rep movsb
	jnz 1b
	jmp 2f
	jz far
	jmp start
	call start
	call local
	call outside@PLT
	jmp outside
	call *outside@GOTPCREL(%rip)
	jmp *8(,%rax,8)
	loop 1b
2:	movq outside@GOTPCREL(%rip), %rax
	movl $1, first+4(%rip)
	cmpb $'a', (first)(%rax)
	mov $first, %eax
	mov $first, %rax
	movabs $first, %rax
	add $(far - start), %ecx
	add $-1, %rsp
	movq own@gottpoff(%rip), %rax
	mov %fs:own@tpoff, %eax
	mov %gs:40, %rdx
	movzbl %ah, %ecx
	lea (%eax,%ebx), %ecx
	fadd %st(1), %st
	int $3
	.cfi_remember_state
	.cfi_escape 0x2e, 16
	vaddps {rz-sae}, %zmm1, %zmm22, %zmm3{%k2}{z}
	vpaddd 64(%rax){1to16}, %zmm1, %zmm2
	vpgatherdd %ymm1, (%rax,%ymm2,4), %ymm3
	cmpltps %xmm1, %xmm2
	.fill 120, 1, 0xcc
	.cfi_restore_state
far:	leave
	.cfi_def_cfa %rsp, 8
	.cfi_restore %rbp
local:	ret
	.cfi_endproc
	.size start, . - start

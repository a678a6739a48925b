	.include "common.s"
	.text
	.globl start
	.ent start
start:	.cfi_startproc
	.frame $sp, 32, $ra
	.set noreorder
	.cpload $25
	addiu $sp, -32
	.cfi_def_cfa_offset 32
	.cprestore 16
	sw $ra, 28($sp)
	.cfi_offset $ra, -4
	lui $t0, %hi(first + 0x8000)
	lui $t1, %hi(last)
	addiu $t1, $t1, %lo(last)
	lw $t0, %lo(first + 0x8000)($t0)
	lw $t9, %call16(outside)($gp)
	.reloc 1f, R_MIPS_JALR, outside
1:	jalr $t9
	ori $a0, $zero, 0xffff
	.set reorder
	li $2, -1; li $2, 0x8000; li $2, 0x10000; li $2, 0x12345678; li $2, 0xffff8000
	la $2, first + 4
	la $2, outside
	la $2, 8($3)
	lw $2, 0x12345($3)
	sw $2, 0x12345($3)
	addu $2, 4; subu $2, $3, 4; and $2, $3, 0x10000; or $2, $3; sltu $2, $3, 5; sll $2, $3, $4; sra $2, 3
	not $2; negu $2, $3; move $2, $3; clz $2, $3; ext $2, $3, 4, 5; ins $2, $3, 4, 5
	mfc0 $2, $12; mtc0 $2, $16, 1; cache 0x15, ($4); break 7; teq $2, $0, 7; rdhwr $3, $29; div $0, $2, $3
	add.d $f0, $f2, $f4; cvt.d.w $f0, $f2; c.lt.s $fcc1, $f0, $f2; ldc1 $f0, 8($4); cfc1 $2, $31
2:	beq $2, 5, 2b
	blt $2, $3, 2b
	bgeu $2, 9, 3f
	ble $2, $0, 3f
	bnez $2, 3f
	bc1t $fcc1, 3f
	jal outside
3:	j $ra
	.cfi_endproc
	.end start
	.data
	.byte 1
moved:	.word moved
	.gpword start

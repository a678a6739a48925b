/* What GNU syntax has on every machine. */
	.macro pair first:req, second=7 ; .long \first, \second ; .endm
	.macro entry name, rest:vararg
	.globl \name\()_entry
\name\()_entry: .byte \rest
.Lsize_\@ = . - \name\()_entry
	.byte .Lsize_\@
	.endm
	.macro down count
	.if \count == 0
	.exitm
	.elseif \count & 1
	.byte 'o'
	.else
	.byte 'e
	.endif
	down "(\count - 1)"
	.endm

	.data
first:	pair 1
	pair second=3, first=2
	pair first + 4, last-first
	entry table, 1, 2, 3
	down 4
	.irp size, 2, 4, 8
	.\size\()byte \size
	.endr
	.irpc digit, 123
	.ascii "\digit"
	.endr
	.set counter, 0
	.rept 3
	.byte counter, later
	.set counter, counter + 2
	.endr
	later = 9
	.ifdef first; .byte 1; .endif
	.ifndef nothing; .byte 2; .endif
	.ifc a,a; .byte 3; .endif
	.ifnb; .error "never"; .endif
	.byte 1 + 2 * 3, 1 | 2 + 1, 2 > 1, 1 && 2, !0, ~1, -8 / 3, 7 % 4, 1 << 3 >> 1, 010, 0b11, 0x1f
	.asciz "a;b#c\n\x41\101\"", ""
	.balign 8, 0xee
	.fill 2, 3, 0x010203
	.uleb128 300, last - first
	.sleb128 -300
	.p2align 3
	.double 0.1, -2e10
	.float 1.5
	.octa 0x0102030405060708090a0b0c0d0e0f10
1:	.skip 3f - 2f, 1
	.org 1b + 12, 2
	.subsection 1
2:	.byte 1, 2
3:	.previous
	.long 2b - ., outside - ., outside + 8, 3b
last:
	.pushsection .strings, "aMS", @progbits, 1
.Ltext:	.string "text"
	.popsection
	.long .Ltext + 1
	.weak maybe
	.hidden table_entry
	.long maybe
	.globl other_name
	.set other_name, first + 1
	.long other_name
	.type first, @object
	.size first, last - first
	.comm shared, 24, 8
	.section .data.once, "awG", @progbits, once, comdat
	.globl once
once:	.long once
	.section .tbss, "awT", @nobits
own:	.zero 1 << 20

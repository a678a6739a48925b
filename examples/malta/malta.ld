ENTRY(_start)

SECTIONS {
    . = 0x80100000;
    .text : { *(.start) . = 0x180; *(.vector) *(.text*) *(.rodata*) }
    .data : { *(.data*) _gp = ALIGN(16) + 0x7ff0; *(.sdata*) }
    .bss : { *(.sbss*) *(.bss*) . = ALIGN(8) + 4096; stack_end = . - 16; }
    /DISCARD/ : { *(.MIPS.abiflags) *(.reginfo) }
}

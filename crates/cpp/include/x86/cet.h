/* For assembly files: the marks that -fcf-protection asks for. */
#ifndef _CET_H_INCLUDED
#define _CET_H_INCLUDED
#ifdef __ASSEMBLER__

#if defined __CET__ && (__CET__ & 1)
#define _CET_ENDBR endbr64
#else
#define _CET_ENDBR
#endif

#ifdef __CET__
    .pushsection .note.gnu.property, "a", @note
    .balign 8
    .long 4, 16, 5              /* The sizes of the owner and the contents; a note of properties. */
    .asciz "GNU"
    .long 0xc0000002, 4         /* What all objects must agree on, in four bytes. */
    .long __CET__ & 3, 0
    .popsection
#endif

#endif
#endif

/* The page's script, style and notices, as C strings. The files are found on the assembler's -I path. */

    .macro asset name, file
    .globl \name
\name:
    .incbin "\file"
    .byte 0
    .endm

    .section .rodata
    asset html_script, page.js
    asset html_style, page.css
    asset html_notices, page.notices

    .section .note.GNU-stack, "", @progbits

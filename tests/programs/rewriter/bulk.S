/* Makes a module large enough for the cache. It has no unwind entry, so it costs the rewriter nothing. */
        .section .text.unlikely, "ax", @progbits
        .fill   1 << 20, 1, 0xcc

        .section .note.GNU-stack, "", @progbits

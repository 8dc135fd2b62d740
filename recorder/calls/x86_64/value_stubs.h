/* What rewritten code calls for a function whose values are recorded: those for arguments in place of
 * call_stub_enter, and those for a result in place of the call_stub_exit of a return. They keep what
 * call_stub_exit_keeping_flags does. */
#ifndef RECORDER_CALLS_X86_64_VALUE_STUBS_H
#define RECORDER_CALLS_X86_64_VALUE_STUBS_H

#include <elf.h>

/* Bits by DWARF number: rax, rdx, rcx, rbx, rsi, rdi, rbp, rsp, r8 and up, and from 17 the vector registers.
 */
enum {
    VALUE_MACHINE = EM_X86_64,
    VALUE_INTEGER_ARGUMENTS = 0x336,
    VALUE_VECTOR_ARGUMENTS = 0xff << 17,
    VALUE_INTEGER_RESULTS = 0x3,
    VALUE_VECTOR_RESULTS = 0x3 << 17,
    VALUE_REGISTER_COUNT = 25,
    VALUE_ENTRY_FRAME_WORDS = 1, /* the return address */
};

void value_stub_arguments(void);
void value_stub_result(void);
void value_stub_arguments_with_strings(void);
void value_stub_result_with_strings(void);

#endif

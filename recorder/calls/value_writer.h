/* Records an entry with its arguments, or a return with its result (recorder/format/value_records.h). Beyond
 * the page of the stack pointer, memory is read only through the kernel, so no pointer can fault. */
#ifndef RECORDER_CALLS_VALUE_WRITER_H
#define RECORDER_CALLS_VALUE_WRITER_H

#include <stdint.h>

/* For value_stubs.S. `registers` are by DWARF number, with the stack pointer at the return address. */
void value_writer_arguments(uintptr_t function, const uint64_t *registers);
void value_writer_result(uintptr_t function, const uint64_t *registers);
void value_writer_arguments_with_strings(uintptr_t function, const uint64_t *registers);
void value_writer_result_with_strings(uintptr_t function, const uint64_t *registers);

#endif

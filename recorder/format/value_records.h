/* A call's arguments and result, as the processor held them. The reader gives them names and types.
 *
 *   extended ARGUMENTS: function, values      just after the entry of the innermost open call
 *   extended RESULT:    function, values      just before its return
 *
 *   values: machine                           as e_machine in an ELF header
 *           registers, word...                a bit for each DWARF register number, and their low 64 bits
 *           count, word...                    the stack, from the first argument that is passed there
 *           count, (address, bytes)...        what some of those words point to, up to and with the first 0
 */
#ifndef RECORDER_FORMAT_VALUE_RECORDS_H
#define RECORDER_FORMAT_VALUE_RECORDS_H

#include "recorder/format/call_records.h"

enum {
    VALUES_MAX_REGISTERS = 64,
    VALUES_MAX_STACK_WORDS = 12,
    VALUES_MAX_STRINGS = 8,
    VALUES_MAX_STRING_SIZE = 128,
};

#endif

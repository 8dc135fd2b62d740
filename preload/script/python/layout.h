/* Where one build of CPython keeps what a stack is read from. Offsets come from the interpreter's own tables
 * where it has them: the members of its code type, and from 3.13 on its offsets for debuggers. */
#ifndef PRELOAD_SCRIPT_PYTHON_LAYOUT_H
#define PRELOAD_SCRIPT_PYTHON_LAYOUT_H

#include "recorder/elf/module.h"

enum { PYTHON_FIRST_MINOR = 9, PYTHON_LAST_MINOR = 14 };

/* In bytes from the start of each structure. 0 is none, unless it says otherwise. */
struct python_layout {
    unsigned minor;
    bool is_free_threaded;
    uint32_t finalizing; /* of the runtime's state: the state of the thread that shuts it down */
    struct {
        uint32_t id, frame;
        uint32_t c_frame; /* in place of `frame`, which is then that structure's, and may be 0 */
    } thread;
    struct {
        uint32_t previous, code; /* `code` may be 0 */
        uint32_t position;       /* the instruction's address; up to 3.10, its number in 32 bits */
        uint32_t owner, bytecode_copy;
    } frame;
    struct {
        uint32_t file, name, first_line, line_table, first_traceable, bytecode, bytecode_copies;
    } code;
    struct {
        uint32_t type, size, bytes;
    } object;
    struct {
        uint32_t state, kind_shift, ascii_text, other_text;
    } string;
    uint32_t type_dealloc;
};

static inline const char *python_pointer_at(const void *structure, uint32_t offset)
{
    return *(const char *const *)((const char *)structure + offset);
}

static inline uintptr_t python_word_at(const void *structure, uint32_t offset)
{
    return (uintptr_t)python_pointer_at(structure, offset);
}

static inline int32_t python_int_at(const void *structure, uint32_t offset)
{
    return *(const int32_t *)((const char *)structure + offset);
}

/* False if the build is not laid out as that version of Python 3 should be. `module` has the interpreter. */
bool python_layout_read(struct python_layout *layout, unsigned minor, const struct loaded_module *module,
                        const void *runtime_state, const void *code_type);

#endif

#include "preload/script/python/layout.h"

#include <string.h>

enum {
    WORD = sizeof(void *),
    FREE_THREADED_HEADER_GROWTH = 16,
    /* With the GIL. A free-threaded build has each of these after a longer header. */
    OBJECT_TYPE = 8,
    OBJECT_SIZE = 16,
    BYTES_TEXT = 32,
    STRING_STATE = 32,
    TYPE_NAME = 24,
    TYPE_BASIC_SIZE = 32,
    TYPE_DEALLOC = 48,
    TYPE_MEMBERS = 240,
    STRUCTURE_MAX = 1024
};

/* Up to 3.12, frames are described nowhere. A release series keeps its layout. */
static const struct python_layout fixed_layouts[] = {
    {.minor = 9, .finalizing = 16, .thread = {176, 24, 0}, .frame = {24, 32, 104, 0, 0}},
    {.minor = 10, .finalizing = 16, .thread = {176, 24, 0}, .frame = {24, 32, 96, 0, 0}},
    {.minor = 11, .finalizing = 24, .thread = {152, 8, 56}, .frame = {48, 32, 56, 69, 0}},
    {.minor = 12, .finalizing = 24, .thread = {136, 0, 56}, .frame = {8, 0, 56, 70, 0}},
};

/* The start of _Py_DebugOffsets, and the parts that follow it after the interpreter state's. */
struct debug_header {
    char cookie[8];
    uint64_t version, is_free_threaded;
    uint64_t runtime_size, finalizing, interpreters;
};

struct debug_frames {
    uint64_t thread_size, previous_thread, next_thread, interpreter, current_frame, thread_id, native_id,
        chunk, status;
    uint64_t frame_size, previous, executable, instruction, locals, owner;
    uint64_t stack_pointer, bytecode_copy; /* from 3.14 on */
    uint64_t code[10], bytecode_copies;
};

static bool read_debug_offsets(struct python_layout *layout, const struct debug_header *header)
{
    if (memcmp(header->cookie, "xdebugpy", sizeof header->cookie) != 0 ||
        header->version >> 16 != (3 << 8 | layout->minor))
        return false;
    size_t interpreter_words = layout->minor == 13 ? 13 : 16;
    const struct debug_frames *table = (const void *)((const uint64_t *)(header + 1) + interpreter_words);
    layout->is_free_threaded = header->is_free_threaded;
    layout->finalizing = (uint32_t)header->finalizing;
    layout->thread.id = (uint32_t)table->thread_id;
    layout->thread.frame = (uint32_t)table->current_frame;
    layout->frame.previous = (uint32_t)table->previous;
    layout->frame.code = (uint32_t)table->executable;
    layout->frame.position = (uint32_t)table->instruction;
    layout->frame.owner = (uint32_t)table->owner;
    if (layout->minor >= 14 && layout->is_free_threaded) {
        layout->frame.bytecode_copy = (uint32_t)table->bytecode_copy;
        layout->code.bytecode_copies = (uint32_t)table->bytecode_copies;
    }
    return header->finalizing < header->runtime_size && table->thread_size < STRUCTURE_MAX &&
           table->thread_id < table->thread_size && table->current_frame < table->thread_size &&
           table->frame_size < STRUCTURE_MAX && table->previous < table->frame_size &&
           table->executable < table->frame_size && table->instruction < table->frame_size &&
           table->owner < table->frame_size;
}

/* PyMemberDef */
struct member {
    const char *name;
    int type;
    ptrdiff_t offset;
    int flags;
    const char *documentation;
};

static bool has_text(const struct loaded_module *module, const char *candidate, const char *text)
{
    return module_segment_of(module, (uintptr_t)candidate, strlen(text) + 1) && strcmp(candidate, text) == 0;
}

static uint32_t member_offset(const struct loaded_module *module, const struct member *member,
                              const char *name)
{
    for (; module_segment_of(module, (uintptr_t)member, sizeof *member) && member->name; member++)
        if (has_text(module, member->name, name))
            return (uint32_t)member->offset;
    return 0;
}

static bool read_code_type(struct python_layout *layout, const struct loaded_module *module, const char *type)
{
    if (!has_text(module, python_pointer_at(type, TYPE_NAME), "code"))
        return false;
    const struct member *members = (const void *)python_pointer_at(type, TYPE_MEMBERS);
    layout->code.file = member_offset(module, members, "co_filename");
    layout->code.name = member_offset(module, members, layout->minor >= 11 ? "co_qualname" : "co_name");
    layout->code.first_line = member_offset(module, members, "co_firstlineno");
    layout->code.line_table =
        member_offset(module, members, layout->minor >= 10 ? "co_linetable" : "co_lnotab");
    if (layout->minor >= 11) {
        /* A code object ends in _co_firsttraceable, co_extra, perhaps co_tlbc, and the bytecode. */
        layout->code.bytecode = (uint32_t)python_word_at(type, TYPE_BASIC_SIZE);
        layout->code.first_traceable = (layout->code.bytecode_copies ?: layout->code.bytecode) - 2 * WORD;
    }
    return layout->code.file && layout->code.name && layout->code.first_line && layout->code.line_table;
}

bool python_layout_read(struct python_layout *layout, unsigned minor, const struct loaded_module *module,
                        const void *runtime_state, const void *code_type)
{
    *layout =
        minor <= 12 ? fixed_layouts[minor - PYTHON_FIRST_MINOR] : (struct python_layout){.minor = minor};
    if (minor > 12 && !read_debug_offsets(layout, runtime_state))
        return false;
    uint32_t growth = layout->is_free_threaded ? FREE_THREADED_HEADER_GROWTH : 0;
    layout->object.type = OBJECT_TYPE + growth;
    layout->object.size = OBJECT_SIZE + growth;
    layout->object.bytes = BYTES_TEXT + growth;
    layout->string.state = STRING_STATE + growth;
    layout->string.kind_shift = minor >= 14 && layout->is_free_threaded ? 8 : 2;
    layout->string.ascii_text = (minor >= 12 ? 40 : 48) + growth;
    layout->string.other_text = (minor >= 12 ? 56 : 72) + growth;
    layout->type_dealloc = TYPE_DEALLOC + growth;
    return read_code_type(layout, module, (const char *)code_type + growth);
}

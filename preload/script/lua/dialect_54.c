/* The structures of Lua 5.4, as far as they are read. */
#include "preload/script/lua/call_list.h"

enum { TAG_PROTOTYPE = 10, OPERATION_NEW_TABLE = 19 };

/* Lines are stored as steps from one instruction to the next, with one of these now and then. */
struct line_anchor {
    uint32_t instruction, line;
};

struct lua_prototype {
    LUA_OBJECT_HEADER;
    uint8_t parameter_count, is_variadic, frame_size;
    uint32_t upvalue_count, constant_count, code_count, line_step_count, child_count, local_count;
    uint32_t anchor_count, line, last_line;
    const void *constants;
    const uint32_t *code;
    const struct lua_prototype *const *children;
    const void *upvalues;
    const int8_t *line_steps;
    const struct line_anchor *anchors;
    const void *locals;
    const struct lua_string *chunk_name;
    const void *gray_list;
};

struct script_call {
    struct call call;
    const uint32_t *saved_counter;
};

struct lua_thread {
    struct thread_head head;
    uintptr_t stack_end, stack;
    const void *lists[5], *first_call[8];
    const void *hook;
    ptrdiff_t error_handler;
    uint32_t c_call_count;
    int last_traced;
};

/* From 5.4.5 on, pointers into a stack are turned into offsets while it is reallocated. */
static const struct value *function_of(const struct lua_thread *thread, const struct call *call)
{
    uintptr_t size = thread->stack_end - thread->stack;
    bool is_offset = call->function < size && call->function - thread->stack > size;
    return (const struct value *)(is_offset ? thread->stack + call->function : call->function);
}

static bool fits(const struct lua_thread *thread, const void *function)
{
    return call_list_fits(&thread->head, thread->stack, function);
}

static struct lua_step step_of(const struct lua_prototype *prototype, const struct call *call,
                               const uint32_t *running)
{
    return lua_step_in(prototype, prototype->code, prototype->code_count,
                       running ?: ((const struct script_call *)call)->saved_counter);
}

static struct lua_step *read_stack(const struct lua_span *span, struct lua_step *next, struct lua_step *limit)
{
    return call_list_read(span, next, limit, function_of, step_of);
}

static bool is_prototype(const void *block, size_t size)
{
    return size == sizeof(struct lua_prototype) &&
           ((const struct lua_prototype *)block)->tag == TAG_PROTOTYPE;
}

static struct lua_function_info describe(const struct lua_prototype *prototype)
{
    return (struct lua_function_info){
        .chunk_name = prototype->chunk_name ? prototype->chunk_name->text : "=?",
        .code = prototype->code,
        .code_count = prototype->code_count,
        .first_traced = prototype->is_variadic != 0,
        .line = prototype->line,
        .last_line = prototype->last_line,
        .child_count = prototype->child_count,
        .has_lines = prototype->line_step_count >= prototype->code_count,
    };
}

static uint32_t line_at(const struct lua_prototype *prototype, uint32_t instruction)
{
    uint32_t line = prototype->line, from = 0;
    for (uint32_t low = 0, high = prototype->anchor_count; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        if (prototype->anchors[middle].instruction <= instruction) {
            line = prototype->anchors[middle].line;
            from = prototype->anchors[middle].instruction + 1;
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    while (from <= instruction)
        line += prototype->line_steps[from++];
    return line;
}

static const struct lua_prototype *child(const struct lua_prototype *prototype, uint32_t index)
{
    return prototype->children[index];
}

/* It has moved within 5.4, so the hook must be where it is expected. */
static struct lua_field last_traced(struct lua_thread *thread, const void *hook)
{
    return (struct lua_field){&thread->last_traced, thread->hook == hook ? sizeof thread->last_traced : 0};
}

const struct lua_dialect lua54_dialect = {
    .name = "Lua 5.4",
    .major = 5,
    .minor = 4,
    .ends_with_spare_return = true,
    .reports_tail_calls = true,
    .event_line_offset = 48,
    .lazy_operations = UINT64_C(1) << OPERATION_NEW_TABLE,
    .operation_mask = 0x7f,
    .fits = fits,
    .is_thread = call_list_is_thread,
    .global = call_list_global,
    .position = call_list_position,
    .read_stack = read_stack,
    .prototype_of = call_list_prototype_of,
    .is_prototype = is_prototype,
    .describe = describe,
    .line_at = line_at,
    .child = child,
    .last_traced = last_traced,
};

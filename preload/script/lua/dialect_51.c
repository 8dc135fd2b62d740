/* The structures of Lua 5.1, as far as they are read. */
#include "preload/script/lua/dialect.h"

#include "recorder/os/os.h"

enum {
    TAG_FUNCTION = 6,
    TAG_THREAD = 8,
    TAG_PROTOTYPE = 9,
    OPERATION_NEW_TABLE = 10,
    OPERATION_CLOSURE = 36
};

struct lua_prototype {
    LUA_OBJECT_HEADER;
    const void *constants;
    const uint32_t *code;
    const struct lua_prototype *const *children;
    const int32_t *lines;
    const void *locals, *upvalues;
    const struct lua_string *chunk_name;
    uint32_t upvalue_count, constant_count, code_count, line_count, child_count, local_count, line, last_line;
    const void *gray_list;
    uint8_t small_fields[4];
};

struct closure {
    LUA_OBJECT_HEADER;
    uint8_t is_c;
    const void *gray_list, *environment;
    union {
        uintptr_t c_function;
        const struct lua_prototype *prototype;
    };
};

struct value {
    const struct closure *closure;
    int32_t tag;
};

struct call {
    const struct value *base, *function, *top;
    const uint32_t *saved_counter;
    int32_t result_count, tail_calls;
};

struct lua_thread {
    LUA_OBJECT_HEADER;
    const struct value *top, *base;
    const struct lua_global *global;
    const struct call *call;
    const uint32_t *saved_counter;
    const struct value *stack_end, *stack;
    const struct call *calls_end, *calls;
};

static bool is_thread(const void *object)
{
    return ((const struct lua_thread *)object)->tag == TAG_THREAD;
}

static const struct lua_global *global(const struct lua_thread *thread)
{
    return thread->global;
}

/* An offset, as the array of calls moves. */
static uintptr_t position(const struct lua_thread *thread)
{
    return (uintptr_t)thread->call - (uintptr_t)thread->calls;
}

static bool fits(const struct lua_thread *thread, const void *function)
{
    return thread->top == thread->stack + 2 && thread->call == thread->calls &&
           os_is_readable(thread->call) && os_is_readable(thread->stack + 1) &&
           thread->stack[1].closure == function && thread->stack[1].tag == TAG_FUNCTION;
}

static struct lua_step *read_stack(const struct lua_span *span, struct lua_step *next, struct lua_step *limit)
{
    const struct lua_thread *thread = span->thread;
    const struct call *call = (const void *)((uintptr_t)thread->calls + span->top);
    const struct call *bottom = (const void *)((uintptr_t)thread->calls + span->bottom);
    const uint32_t *running = span->running ?: thread->saved_counter;
    for (; call > bottom && next < limit; call--) {
        if (call->function->tag != TAG_FUNCTION)
            continue;
        const struct closure *closure = call->function->closure;
        const struct lua_prototype *prototype = closure->prototype;
        if (closure->is_c)
            *next++ = lua_step_of(STEP_C_FUNCTION, closure->c_function);
        else
            *next++ = lua_step_in(prototype, prototype->code, prototype->code_count,
                                  call == thread->call ? running : call->saved_counter);
    }
    return next;
}

static const struct lua_prototype *prototype_of(const void *function)
{
    return ((const struct closure *)function)->prototype;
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
        .line = prototype->line,
        .last_line = prototype->last_line,
        .child_count = prototype->child_count,
        .has_lines = prototype->line_count >= prototype->code_count,
    };
}

static uint32_t line_at(const struct lua_prototype *prototype, uint32_t instruction)
{
    return (uint32_t)prototype->lines[instruction];
}

static const struct lua_prototype *child(const struct lua_prototype *prototype, uint32_t index)
{
    return prototype->children[index];
}

const struct lua_dialect lua51_dialect = {
    .name = "Lua 5.1",
    .major = 5,
    .minor = 1,
    .ends_with_spare_return = true,
    .event_line_offset = 40,
    .lazy_operations = UINT64_C(1) << OPERATION_NEW_TABLE | UINT64_C(1) << OPERATION_CLOSURE,
    .operation_mask = 0x3f,
    .fits = fits,
    .is_thread = is_thread,
    .global = global,
    .position = position,
    .read_stack = read_stack,
    .prototype_of = prototype_of,
    .is_prototype = is_prototype,
    .describe = describe,
    .line_at = line_at,
    .child = child,
};

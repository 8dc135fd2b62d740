/* The structures of Lua 5.4, as far as they are read. */
#include "preload/script/lua/dialect.h"

#include "recorder/os/os.h"

enum {
    TAG_LUA_CLOSURE = 0x46,
    TAG_C_FUNCTION = 0x16,
    TAG_C_CLOSURE = 0x66,
    TAG_THREAD = 8,
    TAG_PROTOTYPE = 10,
    OPERATION_NEW_TABLE = 19,
};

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

struct closure {
    LUA_OBJECT_HEADER;
    const void *gray_list;
    union {
        uintptr_t c_function;
        const struct lua_prototype *prototype;
    };
};

struct value {
    union {
        const struct closure *closure;
        uintptr_t c_function;
    };
    uint8_t tag;
};

struct call {
    uintptr_t function, top;
    const struct call *previous, *next;
    const uint32_t *saved_counter;
};

struct lua_thread {
    LUA_OBJECT_HEADER;
    uintptr_t top;
    const struct lua_global *global;
    const struct call *call;
    uintptr_t stack_end, stack;
    const void *lists[5], *first_call[8];
    const void *hook;
    ptrdiff_t error_handler;
    uint32_t c_call_count;
    int last_traced;
};

static bool is_thread(const void *object)
{
    return ((const struct lua_thread *)object)->tag == TAG_THREAD;
}

static const struct lua_global *global(const struct lua_thread *thread)
{
    return thread->global;
}

static uintptr_t position(const struct lua_thread *thread)
{
    return (uintptr_t)thread->call;
}

/* From 5.4.5 on, pointers into a stack are turned into offsets while it is reallocated. */
static const struct value *function_of(const struct lua_thread *thread, const struct call *call)
{
    uintptr_t size = thread->stack_end - thread->stack;
    bool is_offset = call->function < size && call->function - thread->stack > size;
    return (const struct value *)(is_offset ? thread->stack + call->function : call->function);
}

static bool fits(const struct lua_thread *thread, const void *function)
{
    const struct value *top = (const struct value *)thread->top - 1;
    return (uintptr_t)(top - 1) == thread->stack && os_is_readable(top) && top->closure == function &&
           top->tag == TAG_LUA_CLOSURE && os_is_readable(thread->call) &&
           thread->call->function == thread->stack;
}

static struct lua_step *read_stack(const struct lua_span *span, struct lua_step *next, struct lua_step *limit)
{
    const uint32_t *running = span->running;
    for (const struct call *call = (const struct call *)span->top;
         (uintptr_t)call != span->bottom && call->previous && next < limit; call = call->previous) {
        const struct value *function = function_of(span->thread, call);
        if (function->tag == TAG_LUA_CLOSURE) {
            const struct lua_prototype *prototype = function->closure->prototype;
            *next++ = lua_step_in(prototype, prototype->code, prototype->code_count,
                                  running ?: call->saved_counter);
        } else if (function->tag == TAG_C_FUNCTION) {
            *next++ = lua_step_of(STEP_C_FUNCTION, function->c_function);
        } else if (function->tag == TAG_C_CLOSURE) {
            *next++ = lua_step_of(STEP_C_FUNCTION, function->closure->c_function);
        }
        running = NULL;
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

int *lua54_last_traced(struct lua_thread *thread, const void *hook)
{
    return thread->hook == hook ? &thread->last_traced : NULL;
}

const struct lua_dialect lua54_dialect = {
    .name = "Lua 5.4",
    .major = 5,
    .minor = 4,
    .ends_with_spare_return = true,
    .event_line_offset = 48,
    .lazy_operations = UINT64_C(1) << OPERATION_NEW_TABLE,
    .operation_mask = 0x7f,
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

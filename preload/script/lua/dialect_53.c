/* The structures of Lua 5.3, as far as they are read. It saves its program counter at every instruction. */
#include "preload/script/lua/call_list.h"

enum { TAG_PROTOTYPE = 9 };

struct lua_prototype {
    LUA_OBJECT_HEADER;
    uint8_t parameter_count, is_variadic, frame_size;
    uint32_t upvalue_count, constant_count, code_count, line_count, child_count, local_count, line, last_line;
    const void *constants;
    const uint32_t *code;
    const struct lua_prototype *const *children;
    const int32_t *lines;
    const void *locals, *upvalues, *latest_closure;
    const struct lua_string *chunk_name;
    const void *gray_list;
};

struct script_call {
    struct call call;
    uintptr_t base;
    const uint32_t *saved_counter;
};

struct lua_thread {
    struct thread_head head;
    const uint32_t *last_traced;
    uintptr_t stack_end, stack;
};

static bool fits(const struct lua_thread *thread, const void *function)
{
    return call_list_fits(&thread->head, thread->stack, function);
}

static const struct value *function_of(const struct lua_thread *thread, const struct call *call)
{
    (void)thread;
    return (const struct value *)call->function;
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

static struct lua_field last_traced(struct lua_thread *thread, const void *hook)
{
    (void)hook;
    return (struct lua_field){(void *)&thread->last_traced, sizeof thread->last_traced};
}

const struct lua_dialect lua53_dialect = {
    .name = "Lua 5.3",
    .major = 5,
    .minor = 3,
    .ends_with_spare_return = true,
    .reports_tail_calls = true,
    .event_line_offset = 40,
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

#include "preload/script/lua/luajit.h"

#include "recorder/os/os.h"

enum { OBJECT_THREAD = 6, OBJECT_PROTOTYPE = 7, OBJECT_FUNCTION = 8, POINTER_BITS = 47 };

#define POINTER_MASK ((UINT64_C(1) << POINTER_BITS) - 1)

/* The low bits of the link below a frame's base. Any other multiple of 4 is the caller's program counter. */
enum link_kind { LINK_C = 1, LINK_CONTINUATION = 2, LINK_VARIADIC = 3, LINK_PROTECTED_C = 5, LINK_MASK = 7 };

enum { JUMP_BIAS = 0x8000 };

enum {
    OPERATION_CLOSE_AND_JUMP = 50,
    OPERATION_ITERATOR_CHECK = 72,
    OPERATION_FOR_START = 77,
    OPERATION_JUMP = 88
};

/* Where the other dialects have the tag, LuaJIT has the marks, and the reverse. */
struct object {
    const void *next_object;
    uint8_t marks, type;
};

struct lua_prototype {
    LUA_OBJECT_HEADER;
    uint32_t code_count, unused;
    const void *gray_list;
    const struct object *const *constants; /* collectable ones lie below this */
    const void *upvalues;
    uint32_t object_count, number_count, size, small_fields;
    const struct lua_string *chunk_name;
    uint32_t line, line_count;
    const void *lines, *upvalue_names, *variables;
    uint32_t code[];
};

/* Lies just below a function's base. */
struct frame {
    uint64_t function, link;
};

/* The builtins that are written in Lua have this for their first line. */
#define BUILTIN_LINE UINT32_MAX

static const struct lua_global *global(const struct lua_thread *thread)
{
    return luajit_thread(thread)->global;
}

static uintptr_t position(const struct lua_thread *thread)
{
    return luajit_thread(thread)->base - luajit_thread(thread)->stack;
}

static const struct lua_prototype *prototype_of(const void *function)
{
    const uint32_t *code = ((const struct luajit_function *)function)->code;
    return (const struct lua_prototype *)((const char *)code - offsetof(struct lua_prototype, code));
}

struct lua_step luajit_step_of(const struct luajit_function *function)
{
    if (function->number == LUAJIT_LUA_FUNCTION)
        return lua_step_in(prototype_of(function), function->code, 0, NULL);
    if (function->number == LUAJIT_C_FUNCTION)
        return lua_step_of(STEP_C_FUNCTION, function->c_function);
    return lua_step_of(STEP_FAST, (uint64_t)function->number << STEP_FAST_SHIFT | function->c_function);
}

const struct luajit_function *luajit_function_in(uint64_t value)
{
    return (int64_t)value >> POINTER_BITS == ~OBJECT_FUNCTION ? (const void *)(value & POINTER_MASK) : NULL;
}

/* NULL for the placeholder frames that error handling makes. */
static const struct luajit_function *function_of(const struct frame *frame)
{
    return luajit_function_in(frame->function);
}

/* A function that called no other through the interpreter has its counter in a C frame. Those that the
 * runtime makes to protect its own work hold none. */
static const uint32_t *counter_in_c_frames(const struct luajit_c_frame **c_frame,
                                           const struct lua_prototype *prototype)
{
    for (const struct luajit_c_frame *at = *c_frame; at; at = luajit_c_frame_at(at->previous)) {
        if ((uintptr_t)at->saved_counter - (uintptr_t)prototype->code <=
            prototype->code_count * sizeof(uint32_t)) {
            *c_frame = at;
            return at->saved_counter;
        }
    }
    return NULL;
}

static bool fits(const struct lua_thread *thread, const void *function)
{
    const struct luajit_thread *own = luajit_thread(thread);
    const struct frame *top = (const struct frame *)own->base;
    return own->base == own->stack + sizeof *top && own->top == own->base + sizeof top->function &&
           os_is_readable(top) && function_of(top) == function &&
           (uintptr_t)own->global - (uintptr_t)thread < CPU_LEAST_PAGE_SIZE;
}

static const struct frame *below(const struct frame *frame, uint64_t bytes)
{
    return (const struct frame *)((uintptr_t)frame - bytes);
}

/* The call instruction says which of the caller's slots the callee's frame starts at. */
static const struct frame *calling_frame(const struct frame *frame, const uint32_t *counter)
{
    return below(frame - 1, sizeof(uint64_t) * (uint8_t)(counter[-1] >> 8));
}

/* For a frame that did not call the next by an instruction, so may hold any kind of function. */
static inline __attribute__((always_inline)) struct lua_step *
read_any_frame(const struct frame *frame, const uint32_t *counter, const struct luajit_c_frame **c_frame,
               struct lua_step *next)
{
    const struct luajit_function *function = function_of(frame);
    if (!function)
        return next;
    if (function->number != LUAJIT_LUA_FUNCTION) {
        *next = luajit_step_of(function);
    } else {
        const struct lua_prototype *prototype = prototype_of(function);
        *next = lua_step_in(prototype, prototype->code, prototype->code_count,
                            counter ?: counter_in_c_frames(c_frame, prototype));
    }
    return next + 1;
}

struct lua_step *luajit_read_stack(const struct lua_span *span, struct lua_step *next, struct lua_step *limit)
{
    uintptr_t stack = luajit_thread(span->thread)->stack;
    const struct luajit_c_frame *c_frame = span->interpreter_frame;
    const struct frame *frame = (const struct frame *)(stack + span->top) - 1;
    const struct frame *bottom = (const struct frame *)(stack + (span->bottom ?: sizeof *frame)) - 1;
    if (frame > bottom)
        next = read_any_frame(frame, span->running, &c_frame, next);
    while (frame > bottom && next < limit) {
        uint64_t link = frame->link;
        enum link_kind kind = link & LINK_MASK;
        if (likely(link % 4 == 0)) {
            if ((frame = calling_frame(frame, (const uint32_t *)link)) > bottom)
                *next++ =
                    (struct lua_step){link, prototype_of((const void *)(frame->function & POINTER_MASK))};
            continue;
        }
        const uint32_t *counter = kind == LINK_CONTINUATION ? (const uint32_t *)frame[-1].link : NULL;
        if (c_frame && (kind == LINK_C || kind == LINK_PROTECTED_C))
            c_frame = luajit_c_frame_at(c_frame->previous);
        if (link - kind - 1 >= (uintptr_t)frame - (uintptr_t)bottom)
            break;
        frame = below(frame, link - kind);
        /* A variadic function's frame is there twice, and the lower one links to its caller. */
        if (kind != LINK_VARIADIC && frame > bottom)
            next = read_any_frame(frame, counter, &c_frame, next);
    }
    return next;
}

bool luajit_is_thread(const void *object)
{
    return ((const struct object *)object)->type == OBJECT_THREAD;
}

static bool is_prototype(const void *block, size_t size)
{
    return size > sizeof(struct lua_prototype) && ((const struct object *)block)->type == OBJECT_PROTOTYPE;
}

static struct lua_function_info describe(const struct lua_prototype *prototype)
{
    return (struct lua_function_info){
        .chunk_name = prototype->chunk_name->text,
        .code = prototype->code,
        .code_count = prototype->code_count,
        .first_traced = 1,
        .line = prototype->line == BUILTIN_LINE ? 0 : prototype->line,
        .last_line = prototype->line + prototype->line_count,
        .child_count = prototype->object_count,
        .is_builtin = prototype->line == BUILTIN_LINE,
        .has_lines = prototype->lines != NULL,
    };
}

static uint32_t line_at(const struct lua_prototype *prototype, uint32_t instruction)
{
    if (instruction-- == 0)
        return prototype->line;
    if (prototype->line_count <= UINT8_MAX)
        return prototype->line + ((const uint8_t *)prototype->lines)[instruction];
    if (prototype->line_count <= UINT16_MAX)
        return prototype->line + ((const uint16_t *)prototype->lines)[instruction];
    return prototype->line + ((const uint32_t *)prototype->lines)[instruction];
}

static const struct lua_prototype *child(const struct lua_prototype *prototype, uint32_t index)
{
    const struct object *constant = prototype->constants[-1 - (ptrdiff_t)index];
    return constant->type == OBJECT_PROTOTYPE ? (const struct lua_prototype *)constant : NULL;
}

bool luajit_resumes_line(const struct lua_prototype *prototype, uint32_t instruction)
{
    if (instruction <= 1 || line_at(prototype, instruction - 1) != line_at(prototype, instruction))
        return false;
    uint8_t before = (uint8_t)prototype->code[instruction - 1];
    return before != OPERATION_FOR_START && before != OPERATION_JUMP && before != OPERATION_ITERATOR_CHECK;
}

bool luajit_loops_to_start(const struct lua_prototype *prototype)
{
    for (uint32_t i = 1; i < prototype->code_count; i++) {
        uint8_t operation = (uint8_t)prototype->code[i];
        if ((operation == OPERATION_JUMP || operation == OPERATION_CLOSE_AND_JUMP) &&
            i + (prototype->code[i] >> 16) == JUMP_BIAS)
            return true;
    }
    return false;
}

const struct lua_dialect luajit_dialect = {
    .name = "LuaJIT",
    .major = 2,
    .minor = 1,
    .is_luajit = true,
    .event_line_offset = 40,
    .fits = fits,
    .is_thread = luajit_is_thread,
    .global = global,
    .position = position,
    .read_stack = luajit_read_stack,
    .prototype_of = prototype_of,
    .is_prototype = is_prototype,
    .describe = describe,
    .line_at = line_at,
    .child = child,
};

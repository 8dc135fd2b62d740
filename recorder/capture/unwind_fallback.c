#include "recorder/capture/unwind_fallback.h"

#include <errno.h>
#include <libunwind.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "recorder/capture/private_library.h"
#include "recorder/capture/unwind_rule.h"
#include "recorder/image/image.h"
#include "recorder/os/memory.h"

#define NAME_OF(symbol) #symbol
#define EXPANDED_NAME_OF(symbol) NAME_OF(symbol)
#define LOOK_UP(library, member, symbol) \
    (libunwind.member = private_library_find(library, EXPANDED_NAME_OF(symbol)))

enum { STACK_SIZE = 64 << 10, REGISTER_COUNT = UNW_X86_64_RIP + 1, REPLAY_STEPS_MAX = 1 << 20 };

/* Exported for readers of other processes, and declared in no public header. */
typedef int table_search(unw_addr_space_t space, unw_word_t address, unw_dyn_info_t *table,
                         unw_proc_info_t *found, int needs_rules, void *context);

/* One thread uses it at a time: it is given no mutex of its own. */
static struct {
    struct os_lock lock;
    bool was_tried;
    uint8_t *stack;
    unw_addr_space_t space;
    __typeof__(unw_create_addr_space) *create_space;
    __typeof__(unw_init_remote) *start;
    __typeof__(unw_step) *step;
    __typeof__(unw_get_reg) *get_register;
    __typeof__(unw_is_signal_frame) *is_signal_frame;
    table_search *search;
} libunwind;

struct registers {
    unw_word_t values[REGISTER_COUNT];
    uint32_t known;
};

struct request {
    struct stack_window *window;
    struct unwind_cursor *cursor;
    struct registers own, given;
    bool is_exact, interrupted, has_stepped;
};

static long refuse(void)
{
    return -1;
}

static long do_nothing(void)
{
    return 0;
}

static long page_size(void)
{
    return OS_PAGE_SIZE;
}

static void *allocate_array(size_t count, size_t size)
{
    return memory_allocate(count * size);
}

static void *map_memory(void *place, size_t size)
{
    (void)place;
    void *memory = os_map(size);
    return memory ? memory : MAP_FAILED;
}

/* It gets no pipe, no file and no list of modules. */
static void *find_import(const char *name, bool is_weak)
{
    const struct {
        const char *name;
        void *function;
    } imports[] = {
        {"memcpy", memcpy},          {"memmove", memmove},        {"memset", memset},
        {"memcmp", memcmp},          {"strlen", strlen},          {"strcmp", strcmp},
        {"malloc", memory_allocate}, {"calloc", allocate_array},  {"free", do_nothing},
        {"mmap", map_memory},        {"mmap64", map_memory},      {"getpagesize", page_size},
        {"sysconf", page_size},      {"sigprocmask", do_nothing}, {"__errno_location", __errno_location},
        {"__memcpy_chk", memcpy},    {"__memset_chk", memset},
    };
    for (size_t i = 0; i < sizeof imports / sizeof *imports; i++)
        if (strcmp(name, imports[i].name) == 0)
            return imports[i].function;
    return is_weak ? NULL : refuse;
}

static int find_procedure(unw_addr_space_t space, unw_word_t address, unw_proc_info_t *found, int needs_rules,
                          void *context)
{
    const struct loaded_module *module = modules_find(address);
    size_t count = 0;
    const struct unwind_index_entry *entries = module ? unwind_index_entries(module, &count) : NULL;
    if (!count)
        return -UNW_ENOINFO;
    unw_dyn_info_t table = {
        .start_ip = module->start,
        .end_ip = module->end,
        .format = UNW_INFO_FORMAT_REMOTE_TABLE,
        .u.rti = {.segbase = (unw_word_t)module->unwind_index,
                  .table_len = count * sizeof *entries / sizeof(unw_word_t),
                  .table_data = (unw_word_t)entries},
    };
    return libunwind.search(space, address, &table, found, needs_rules, context);
}

static int read_memory(unw_addr_space_t space, unw_word_t address, unw_word_t *value, int writes,
                       void *context)
{
    (void)space;
    struct request *request = context;
    return !writes && stack_window_read(request->window, address, value) ? 0 : -UNW_EINVAL;
}

static int read_register(unw_addr_space_t space, unw_regnum_t number, unw_word_t *value, int writes,
                         void *context)
{
    (void)space;
    const struct registers *given = &((struct request *)context)->given;
    if (writes || number < 0 || number >= REGISTER_COUNT || !(given->known >> number & 1))
        return -UNW_EBADREG;
    *value = given->values[number];
    return 0;
}

static int have_no_list(unw_addr_space_t space, unw_word_t *address, void *context)
{
    (void)space, (void)address, (void)context;
    return -UNW_ENOINFO;
}

static void keep_rules(unw_addr_space_t space, unw_proc_info_t *procedure, void *context)
{
    (void)space, (void)procedure, (void)context;
}

static bool load(void)
{
    static unw_accessors_t accessors = {.find_proc_info = find_procedure,
                                        .put_unwind_info = keep_rules,
                                        .get_dyn_info_list_addr = have_no_list,
                                        .access_mem = read_memory,
                                        .access_reg = read_register};
    struct private_library library;
    if (private_library_open(&library, LIBUNWIND_PATH, find_import) &&
        LOOK_UP(&library, create_space, unw_create_addr_space) && LOOK_UP(&library, start, unw_init_remote) &&
        LOOK_UP(&library, step, unw_step) && LOOK_UP(&library, get_register, unw_get_reg) &&
        LOOK_UP(&library, is_signal_frame, unw_is_signal_frame) &&
        LOOK_UP(&library, search, UNW_OBJ(dwarf_search_unwind_table)))
        libunwind.space = libunwind.create_space(&accessors, 0);
    if (!libunwind.space)
        image_note_problem(false, "some stacks are cut short, as %s could not be loaded", LIBUNWIND_PATH);
    return libunwind.space != NULL;
}

static bool read_cursor(unw_cursor_t *from, struct unwind_cursor *cursor)
{
    cursor->frame_pointer = 0;
    libunwind.get_register(from, UNW_X86_64_RBP, &cursor->frame_pointer);
    return libunwind.get_register(from, UNW_REG_IP, &cursor->address) == 0 &&
           libunwind.get_register(from, UNW_REG_SP, &cursor->stack_pointer) == 0;
}

static bool step_to_caller(struct request *request, unw_cursor_t *from)
{
    struct unwind_cursor caller;
    if (libunwind.step(from) <= 0 || !read_cursor(from, &caller))
        return false;
    request->interrupted = libunwind.is_signal_frame(from) > 0;
    if (!request->interrupted && caller.stack_pointer <= request->cursor->stack_pointer)
        return false;
    *request->cursor = caller;
    return true;
}

static void take_signal_registers(struct request *request)
{
    static const uint8_t positions[] = {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
                                        REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                        REG_R12, REG_R13, REG_R14, REG_R15};
    for (size_t i = 0; i < sizeof positions; i++)
        if (stack_window_read(request->window,
                              request->window->signal_registers + positions[i] * sizeof(greg_t),
                              &request->given.values[i]))
            request->given.known |= 1 << i;
}

/* Enough for most rules. libunwind takes a first address as exact. */
static bool step_from_cursor(struct request *request)
{
    unw_cursor_t from;
    if (request->is_exact && request->window->signal_registers)
        take_signal_registers(request);
    request->given.values[UNW_X86_64_RIP] = request->cursor->address - !request->is_exact;
    request->given.values[UNW_X86_64_RSP] = request->cursor->stack_pointer;
    request->given.values[UNW_X86_64_RBP] = request->cursor->frame_pointer;
    request->given.known |= 1 << UNW_X86_64_RIP | 1 << UNW_X86_64_RSP | 1 << UNW_X86_64_RBP;
    return libunwind.start(&from, libunwind.space, request) == 0 && step_to_caller(request, &from);
}

/* A rule that names another register needs that followed all the way from here. */
static bool step_after_replay(struct request *request)
{
    unw_cursor_t from;
    struct unwind_cursor reached;
    request->given = request->own;
    if (libunwind.start(&from, libunwind.space, request) != 0)
        return false;
    for (size_t i = 0; i < REPLAY_STEPS_MAX && libunwind.step(&from) > 0 && read_cursor(&from, &reached); i++)
        if (reached.address == request->cursor->address &&
            reached.stack_pointer == request->cursor->stack_pointer)
            return step_to_caller(request, &from);
    return false;
}

static void serve(void *context)
{
    struct request *request = context;
    bool is_loaded = libunwind.was_tried ? libunwind.space != NULL : load();
    libunwind.was_tried = true;
    request->has_stepped = is_loaded && (step_from_cursor(request) || step_after_replay(request));
}

static inline __attribute__((always_inline)) void capture_registers(struct registers *registers)
{
    __asm__ volatile("lea 0(%%rip), %%rax\n\t"
                     "mov %%rax, 8*16(%0)\n\t"
                     "mov %%rbx, 8*3(%0)\n\t"
                     "mov %%rbp, 8*6(%0)\n\t"
                     "mov %%rsp, 8*7(%0)\n\t"
                     "mov %%r12, 8*12(%0)\n\t"
                     "mov %%r13, 8*13(%0)\n\t"
                     "mov %%r14, 8*14(%0)\n\t"
                     "mov %%r15, 8*15(%0)"
                     :
                     : "r"(registers->values)
                     : "rax", "memory");
    registers->known = (1 << REGISTER_COUNT) - 1;
}

bool unwind_fallback_step(struct stack_window *window, struct unwind_cursor *cursor, bool is_exact,
                          bool *interrupted)
{
    struct request request = {.window = window, .cursor = cursor, .is_exact = is_exact};
    int saved_errno = errno;
    uint64_t signals = os_block_signals();
    if (os_lock_take(&libunwind.lock)) {
        libunwind.stack = libunwind.stack ? libunwind.stack : memory_allocate(STACK_SIZE);
        capture_registers(&request.own);
        if (libunwind.stack)
            os_call_on_stack(serve, &request, libunwind.stack + STACK_SIZE);
        os_lock_release(&libunwind.lock);
    }
    os_restore_signals(signals);
    errno = saved_errno;
    *interrupted = request.interrupted;
    return request.has_stepped;
}

/* A thread that was inside has left its state half changed. */
static void recover_from_fork(void)
{
    if (libunwind.lock.state)
        memset(&libunwind, 0, sizeof libunwind);
}

IMAGE_OBSERVER(unwind_fallback) = {.forked = recover_from_fork};

#include "decoder/attach/stack_reader.h"

#include <fcntl.h>
#include <unistd.h>

#include "decoder/attach/frame_walk.h"
#include "decoder/attach/remote_modules.h"
#include "decoder/read/memory/process_memory.h"

struct stack_reader {
    pid_t tid;
    int directory; /* its own in /proc */
    Dwfl *dwfl;
    GArray *mappings;
    bool is_attached;
};

/* libdw reads a file that it takes for deleted from the process's memory. */
static int find_elf(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base, char **file,
                    Elf **elf)
{
    const struct stack_reader *reader = *data;
    const struct maps_line *mapping = proc_mapping_at(reader->mappings, base);
    if (name[0] != '/' || !mapping)
        return name[0] == '/' ? -1 : dwfl_linux_proc_find_elf(module, data, name, base, file, elf);
    int descriptor = process_memory_open_file(reader->directory, name, mapping->inode);
    if (descriptor >= 0)
        return descriptor;
    return dwfl_linux_proc_find_elf(module, data, "/proc/self/none (deleted)", base, file, elf);
}

static int find_no_debug_file(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
                              const char *file, const char *link, GElf_Word checksum, char **debug_file)
{
    (void)module, (void)data, (void)name, (void)base, (void)file, (void)link, (void)checksum,
        (void)debug_file;
    return -1;
}

struct stack_reader *stack_reader_new(pid_t tid)
{
    static const Dwfl_Callbacks callbacks = {.find_elf = find_elf, .find_debuginfo = find_no_debug_file};
    struct stack_reader *reader = g_new0(struct stack_reader, 1);
    g_autofree char *path = g_strdup_printf("/proc/%d", tid);
    reader->tid = tid;
    reader->directory = open(path, O_PATH | O_CLOEXEC);
    reader->dwfl = dwfl_begin(&callbacks);
    stack_reader_refresh(reader);
    return reader;
}

void stack_reader_free(struct stack_reader *reader)
{
    dwfl_end(reader->dwfl);
    close(reader->directory);
    g_array_unref(reader->mappings);
    g_free(reader);
}

static int give_reader(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr start, void *reader)
{
    (void)module, (void)name, (void)start;
    *data = reader;
    return DWARF_CB_OK;
}

/* Now, and not while a thread is stopped. Mapped files that hold no code are left alone. */
static int open_rules(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr start, void *context)
{
    (void)data, (void)name;
    const struct stack_reader *reader = context;
    const struct maps_line *mapping = proc_mapping_at(reader->mappings, start);
    const struct maps_line *next = mapping ? proc_mapping_at(reader->mappings, mapping->end) : NULL;
    Dwarf_Addr bias;
    if (mapping && (mapping->is_executable || (next && next->is_executable && next->inode == mapping->inode)))
        dwfl_module_eh_cfi(module, &bias);
    return DWARF_CB_OK;
}

const GArray *stack_reader_refresh(struct stack_reader *reader)
{
    g_clear_pointer(&reader->mappings, g_array_unref);
    reader->mappings = proc_mappings(reader->tid);
    dwfl_report_begin(reader->dwfl);
    dwfl_linux_proc_report(reader->dwfl, reader->tid);
    dwfl_report_end(reader->dwfl, NULL, NULL);
    dwfl_getmodules(reader->dwfl, give_reader, reader, 0);
    reader->is_attached = reader->is_attached || frame_walk_attach(reader->dwfl, reader->tid);
    dwfl_getmodules(reader->dwfl, open_rules, reader, 0);
    return reader->mappings;
}

const GArray *stack_reader_mappings(const struct stack_reader *reader)
{
    return reader->mappings;
}

uint64_t stack_reader_module_at(const struct stack_reader *reader, uint64_t address)
{
    Dwfl_Module *module = address ? dwfl_addrmodule(reader->dwfl, address) : NULL;
    Dwarf_Addr start = 0, end = 0;
    if (module)
        dwfl_module_info(module, NULL, &start, &end, NULL, NULL, NULL, NULL);
    return address >= start && address < end ? start : 0;
}

struct walk {
    const struct stack_reader *reader;
    struct read_stack *stack;
};

static bool take_frame(void *context, uint64_t pc, bool is_interrupted)
{
    const struct walk *walk = context;
    walk->stack->frames[walk->stack->count++] =
        (struct read_frame){pc, stack_reader_module_at(walk->reader, pc - !is_interrupted), is_interrupted};
    return walk->stack->count < STACK_READER_MOST_FRAMES;
}

void stack_reader_read(struct stack_reader *reader, pid_t tid, struct read_stack *stack)
{
    stack->count = 0;
    if (!frame_walk_run(&(struct frame_walk){take_frame, &(struct walk){reader, stack}}, reader->dwfl, tid))
        stack->count = 0;
}

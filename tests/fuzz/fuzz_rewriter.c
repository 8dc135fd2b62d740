/* Makes a module of the input, and has it analysed, copied, patched and described, or has its probes for hits
 * planned. Nothing of it is run.
 *
 *   input := options code-size/16 data-size/4 function-count (gap size flags)* code data exception-table
 *
 * With OPTION_RAW_TABLE the last part is also written over the unwind table that was built. */
#include <stdlib.h>
#include <sys/mman.h>

#include "decoder/read/coverage/layout_decode.h"
#include "decoder/read/coverage/module_counts.h"
#include "preload/rewrite/analysis/analysis.h"
#include "preload/rewrite/analysis/on_demand.h"
#include "preload/rewrite/copy/copy.h"
#include "preload/rewrite/copy/layout.h"
#include "preload/rewrite/hits/probe_plan.h"
#include "preload/rewrite/memory/code_memory.h"
#include "preload/rewrite/plan/plan.h"

enum option {
    OPTION_COUNTS = 1 << 0,
    OPTION_CALLS = 1 << 1,
    OPTION_FIXED_ADDRESS = 1 << 2,
    OPTION_RAW_TABLE = 1 << 3,
    OPTION_LIBRARY_CALLS = 1 << 4,
    OPTION_SLOT_PROBES = 1 << 5,
    OPTION_HITS = 1 << 6,
    OPTION_MOVE_CODE = 1 << 7
};

enum function_flag { FUNCTION_STARTS_IN_FRAME = 1 << 0, FUNCTION_HAS_EXCEPTIONS = 1 << 1 };

/* The code ends its page and the data starts the next, so that short distances reach it. */
enum {
    FIXED_ADDRESS = 0x30000000,
    CODE_END = CPU_LEAST_PAGE_SIZE,
    EXCEPTION_TABLE = CODE_END + 1024,
    INDEX = EXCEPTION_TABLE + 256,
    MOST_FUNCTIONS = 32,
    ENTRIES = INDEX + 12 + 8 * MOST_FUNCTIONS,
    MODULE_SIZE = 2 * CPU_LEAST_PAGE_SIZE
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static uint8_t take_byte(struct cursor *input)
{
    uint8_t byte = 0;
    cursor_read(input, &byte, 1);
    return byte;
}

static void take_bytes(struct cursor *input, uint8_t *bytes, size_t size)
{
    cursor_read(input, bytes, MIN(size, cursor_left(input)));
}

static void write_tables(uint8_t *base, struct cursor *input, uint32_t start)
{
    struct assembler index = {.next = base + INDEX}, entries = {.next = base + ENTRIES};
    unsigned count = take_byte(input) % MOST_FUNCTIONS;
    ASSEMBLE(&index, 1, 0x1b, 0x03, 0x3b, 0, 0, 0, 0, count, 0, 0, 0);
    ASSEMBLE(&entries, 20, 0, 0, 0, 0, 0, 0, 0, 1, 'z', 'L', 'R', 0, 1, 0x78, 16, 2, 0x1b, 0x1b, 0x0c, 7, 8,
             0x90, 1);
    for (unsigned i = 0; i < count; i++) {
        start += take_byte(input) % 16;
        uint8_t size = take_byte(input), flags = take_byte(input);
        assemble_int32(&index, (int64_t)start - INDEX);
        assemble_int32(&index, entries.next - (base + INDEX));
        assemble_int32(&entries, 20);
        assemble_int32(&entries, entries.next - (base + ENTRIES));
        assemble_int32(&entries, base + start - entries.next);
        assemble_int32(&entries, size);
        ASSEMBLE(&entries, 4);
        assemble_int32(&entries, flags & FUNCTION_HAS_EXCEPTIONS ? base + EXCEPTION_TABLE - entries.next : 0);
        ASSEMBLE(&entries, flags & FUNCTION_STARTS_IN_FRAME ? 0x0e : 0x41, 16, 0);
        start += size;
    }
}

static void fill_module(uint8_t *base, struct cursor *input, unsigned options)
{
    uint32_t code_size = take_byte(input) * 16, data_size = take_byte(input) * 4;
    write_tables(base, input, CODE_END - code_size);
    take_bytes(input, base + CODE_END - code_size, code_size);
    take_bytes(input, base + CODE_END, data_size);
    take_bytes(input, base + EXCEPTION_TABLE, options & OPTION_RAW_TABLE ? 1024 : INDEX - EXCEPTION_TABLE);
}

static void require(bool condition)
{
    if (!condition)
        abort();
}

/* The reader must accept whatever the writer writes. */
static void check_layout(struct program *program)
{
    struct layout layout = {0};
    layout_encode(&layout, program);
    g_autofree uint64_t *counters = g_new0(uint64_t, program->counter_count);
    struct module_counts *counts = module_counts_new(NULL);
    struct error error;
    struct cursor cursor = cursor_over(layout.bytes.items, layout.bytes.count, &error);
    require(layout_decode(&cursor, counters, program->counter_count, counts));
    module_counts_free(counts);
    LIST_FREE(layout.bytes);
}

static void check_copy(struct program *program)
{
    uint8_t before[CODE_END];
    memcpy(before, program->base, sizeof before);
    size_t size = copy_measure(program);
    uint8_t *code = code_memory_map_near(program->module, size + CPU_LEAST_PAGE_SIZE);
    if (!code)
        return;
    struct assembler assembler = {.start = code, .next = code};
    program->slot_words = (_Atomic uint32_t *)code;
    copy_write(program, &assembler, size, 0);
    require(assembler_offset(&assembler) <= size);
    if (!program->refusal)
        patches_apply(program, code);
    FOR_EACH(function, program->functions)
    require(function_is_rewritten(program, function) ||
            memcmp(before + function->start, program->base + function->start,
                   function->end - function->start) == 0);
    LIST_FREE(assembler.origins);
    os_unmap(code, size + CPU_LEAST_PAGE_SIZE);
}

static void rewrite(struct loaded_module *module, unsigned options)
{
    struct program program;
    program_init(&program, module);
    program.counts = options & OPTION_COUNTS;
    program.traces_calls = options & OPTION_CALLS;
    program.traces_library_calls = program.traces_calls && options & OPTION_LIBRARY_CALLS;
    program.has_slot_probes = program.traces_calls && options & OPTION_SLOT_PROBES;
    if (analysis_run(&program) && plan_make(&program)) {
        check_layout(&program);
        check_copy(&program);
    }
    program_deinit(&program);
}

static void plan_probes(struct loaded_module *module, unsigned options)
{
    struct on_demand analysis = {0};
    struct probe_plan plan = {.may_move_code = options & OPTION_MOVE_CODE};
    program_init(&analysis.program, module);
    bool goes_on = on_demand_begin(&analysis);
    for (uint32_t index = 0; goes_on && index < analysis.program.functions.count; index++) {
        struct function *function = &analysis.program.functions.items[index];
        if (function->progress != FUNCTION_WAITING)
            continue;
        goes_on = on_demand_analyse(&analysis, function) && probe_plan_make(&plan, &analysis.program);
        FOR_EACH(probe, plan.probes)
        require(!goes_on || probe->form == FORM_NONE || (probe->site < CODE_END && probe->island < CODE_END));
        on_demand_forget(&analysis);
    }
    LIST_FREE(plan.blocks);
    LIST_FREE(plan.probes);
    on_demand_deinit(&analysis);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct cursor input = cursor_over(data, size, NULL);
    unsigned options = take_byte(&input);
    uint8_t *wanted = options & OPTION_FIXED_ADDRESS ? (uint8_t *)FIXED_ADDRESS : NULL;
    uint8_t *base =
        mmap(wanted, MODULE_SIZE + CPU_LEAST_PAGE_SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    require(instruction_load_decoder() && mprotect(base, MODULE_SIZE, PROT_READ | PROT_WRITE) == 0);
    fill_module(base, &input, options);
    uintptr_t origin = base == wanted ? FIXED_ADDRESS : 0;
    const Elf64_Phdr segments[] = {
        {PT_LOAD, PF_R | PF_X, .p_vaddr = origin, .p_filesz = CODE_END, .p_memsz = CODE_END},
        {PT_LOAD, PF_R, .p_vaddr = origin + CODE_END, .p_filesz = CPU_LEAST_PAGE_SIZE,
         .p_memsz = CPU_LEAST_PAGE_SIZE},
    };
    const struct link_map imports_nothing = {.l_ld = &(Elf64_Dyn){DT_NULL, {0}}};
    struct loaded_module module = {.start = (uintptr_t)base,
                                   .end = (uintptr_t)base + MODULE_SIZE,
                                   .bias = (uintptr_t)base - origin,
                                   .segments = segments,
                                   .map = &imports_nothing,
                                   .dynamic = imports_nothing.l_ld,
                                   .segment_count = 2,
                                   .unwind_index = base + INDEX};
    (options & OPTION_HITS ? plan_probes : rewrite)(&module, options);
    munmap(base, MODULE_SIZE + CPU_LEAST_PAGE_SIZE);
    return 0;
}

#include "preload/rewrite/give_back/restore.h"

#include <sys/mman.h>
#include <sys/single_threaded.h>
#include <time.h>

#include "preload/rewrite/memory/page_swap.h"

enum { PROTECTION_BITS = PROT_READ | PROT_WRITE | PROT_EXEC, PROTECTION_IS_SET = 0x80 };

enum step {
    STEP_HOLD, /* a short jump to an island leads to itself, so that no thread is on the island when it goes
                */
    STEP_RESTORE,
};

struct span {
    uint32_t start, end; /* empty if `end` is 0 */
};

static void widen(struct span *span, uint32_t start, uint32_t end)
{
    span->start = span->end && span->start < start ? span->start : start;
    span->end = span->end > end ? span->end : end;
}

void restore_note_protection(struct module_copy *copy, uint32_t start, uint32_t end, int protection)
{
    uint32_t pages = (uint32_t)(round_up(end, os_page_size()) / os_page_size());
    if (pages > copy->protections.count && LIST_RESERVE(copy->protections, pages - copy->protections.count))
        copy->protections.count = pages;
    for (uint32_t page = start / os_page_size(); page < pages && page < copy->protections.count; page++)
        copy->protections.items[page] = PROTECTION_IS_SET | (protection & PROTECTION_BITS);
}

static int protection_of(const struct module_copy *copy, uint32_t offset, int usual)
{
    uint32_t page = offset / os_page_size();
    return page < copy->protections.count && copy->protections.items[page]
               ? copy->protections.items[page] & PROTECTION_BITS
               : usual;
}

bool restore_can_write(const struct module_copy *copy, uint32_t offset)
{
    return protection_of(copy, offset, 0) & protection_of(copy, offset + LONG_JUMP_SIZE - 1, 0) & PROT_WRITE;
}

/* All that any page of the span allows. */
static int widest_protection(const struct module_copy *copy, struct span span, int usual)
{
    int widest = usual;
    for (uint32_t offset = os_page_of(span.start); offset < span.end; offset += os_page_size())
        widest |= protection_of(copy, offset, usual);
    return widest;
}

/* Gives each page its own protection and `extra`, in one call for each run of like pages. */
static void protect_pages(const struct module_copy *copy, struct span span, int usual, int extra)
{
    for (uint32_t start = os_page_of(span.start), end = start; start < span.end; start = end) {
        int protection = protection_of(copy, start, usual);
        while (end < span.end && protection_of(copy, end, usual) == protection)
            end += os_page_size();
        os_call(SYS_mprotect, copy->module->start + start, end - start, protection | extra);
    }
}

static bool is_in_step(const struct module_copy *copy, const struct saved_bytes *saved, enum step step)
{
    enum group_state state = copy->undo.functions.items[saved->group].state;
    if (step == STEP_HOLD)
        return state == GROUP_LEAVING && saved->can_hold_threads;
    return state == GROUP_LEAVING || state == GROUP_REPAIRING;
}

static struct span span_of_step(const struct module_copy *copy, const Elf64_Phdr *segment, enum step step)
{
    uint64_t first = copy->module->bias + segment->p_vaddr - copy->module->start;
    struct span span = {0};
    FOR_EACH(saved, copy->undo.saved)
    if (saved->offset - first < segment->p_memsz && is_in_step(copy, saved, step))
        widen(&span, saved->offset, saved->offset + saved->size);
    return span;
}

static bool begin_swap(struct page_swap *swap, const struct loaded_module *module, const Elf64_Phdr *segment,
                       struct span span)
{
    uintptr_t start = module->start + span.start;
    return page_swap_begin(swap, start, module->start + span.end, module->file,
                           segment->p_offset + (start - module->bias - segment->p_vaddr));
}

static void write_step(const struct module_copy *copy, const struct page_swap *swap, struct span span,
                       enum step step)
{
    static const uint8_t jump_to_itself[] = {OPCODE_SHORT_JUMP, (uint8_t)-SHORT_JUMP_SIZE};
    FOR_EACH(saved, copy->undo.saved)
    if (saved->offset >= span.start && saved->offset < span.end && is_in_step(copy, saved, step))
        memcpy(page_swap_draft(swap, (const uint8_t *)copy->module->start + saved->offset),
               step == STEP_HOLD ? jump_to_itself : saved->bytes, saved->size);
}

static void hold_threads(const struct module_copy *copy, const Elf64_Phdr *segment, int protection)
{
    static const struct timespec grace = {.tv_nsec = 20000000};
    struct span span = span_of_step(copy, segment, STEP_HOLD);
    struct page_swap swap;
    if (!span.end || !begin_swap(&swap, copy->module, segment, span))
        return;
    write_step(copy, &swap, span, STEP_HOLD);
    if (page_swap_commit(&swap, protection))
        os_call(SYS_nanosleep, &grace, NULL);
}

/* The draft that lets held threads go is made before they are held. */
static bool restore_segment(const struct module_copy *copy, const Elf64_Phdr *segment)
{
    struct span span = span_of_step(copy, segment, STEP_RESTORE);
    if (!span.end)
        return true;
    int usual = PROT_READ | (segment->p_flags & PF_X ? PROT_EXEC : 0);
    int widest = widest_protection(copy, span, usual);
    struct page_swap swap;
    protect_pages(copy, span, usual, PROT_READ);
    bool succeeded = begin_swap(&swap, copy->module, segment, span);
    if (succeeded) {
        write_step(copy, &swap, span, STEP_RESTORE);
        if (!__libc_single_threaded)
            hold_threads(copy, segment, widest);
        succeeded = page_swap_commit(&swap, widest);
    }
    protect_pages(copy, span, usual, 0);
    return succeeded;
}

static bool is_leaving_entry(const struct module_copy *copy, const struct logged_function *function)
{
    return function->entry != NOWHERE && copy->undo.functions.items[function->group].state == GROUP_LEAVING;
}

/* Rewritten callers go straight to the copy's entry, which now sends them to the original. The original's own
 * patch leads to the bytes before that, which now skip it: the program may have saved that patch, to put it
 * back later or to call the old function by. */
static bool redirect_entries(const struct module_copy *copy)
{
    uint8_t *code = copy->code;
    struct span span = {0};
    struct page_swap swap;
    FOR_EACH(function, copy->undo.functions)
    if (is_leaving_entry(copy, function))
        widen(&span, function->entry - SHORT_JUMP_SIZE, function->entry + LONG_JUMP_SIZE);
    if (!span.end)
        return true;
    if (!page_swap_begin(&swap, (uintptr_t)code + span.start, (uintptr_t)code + span.end, NULL, 0))
        return false;
    FOR_EACH(function, copy->undo.functions)
    {
        if (!is_leaving_entry(copy, function))
            continue;
        uint8_t *entry = code + function->entry;
        struct assembler draft = {.next = page_swap_draft(&swap, entry - SHORT_JUMP_SIZE)};
        ASSEMBLE(&draft, OPCODE_SHORT_JUMP, copy->first_instruction_size, OPCODE_LONG_JUMP);
        assemble_int32(&draft,
                       (int64_t)(copy->module->start + function->start - (uintptr_t)entry) - LONG_JUMP_SIZE);
    }
    return page_swap_commit(&swap, PROT_READ | PROT_EXEC);
}

/* Code before jump tables: a restored table leads to cases that patches may have overwritten. */
bool restore_groups(const struct module_copy *copy)
{
    const struct loaded_module *module = copy->module;
    bool succeeded = redirect_entries(copy);
    for (int pass = 0; pass < 2; pass++)
        for (unsigned i = 0; i < module->segment_count && succeeded; i++)
            if (module->segments[i].p_type == PT_LOAD &&
                (module->segments[i].p_flags & (PF_W | PF_X)) == (pass == 0 ? PF_X : 0))
                succeeded = restore_segment(copy, &module->segments[i]);
    return succeeded;
}

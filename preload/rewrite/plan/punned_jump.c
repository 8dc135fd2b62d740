#include "preload/rewrite/plan/punned_jump.h"

#include <string.h>

#include "preload/rewrite/memory/code_memory.h"
#include "recorder/os/os.h"

enum {
    MOST_PAGES = 2048,
    CHOICES = 3, /* of each free byte; the trampolines of neighbouring choices do not overlap */
    CHOICE_STEP = 16,
    LAST_RESORT_CHOICES = 256 / CHOICE_STEP, /* for a lone free byte, as in a long row of landing pads */
    /* Any free byte may be the top byte of an earlier site's operand, so it is one that leads to free
     * addresses. An executable at a low address has none below it, and its heap starts at random. */
    CHOICE_BELOW_MODULE = 0xa0,
    CHOICE_BELOW_HEAP = 0x10,
    CHOICE_ABOVE_HEAP = 0x61,
    HIGH_HEAP = 0x20 << 24,
    CLAIMED = 0xcc
};

size_t site_indirect_bytes(const struct site *site, uint8_t bytes[LONG_JUMP_SIZE])
{
    if (site->punned_distance) {
        bytes[0] = OPCODE_LONG_JUMP;
        memcpy(bytes + 1, &site->punned_distance, sizeof site->punned_distance);
        return site->free_size;
    }
    bytes[0] = OPCODE_SHORT_JUMP;
    bytes[1] = (uint8_t)(site->island - site->offset - SHORT_JUMP_SIZE);
    return SHORT_JUMP_SIZE;
}

/* What a byte after a site will be once all patches are in. -1 if that is not known yet. */
static int final_byte(const struct program *program, const struct site *site, uint32_t offset)
{
    if (!module_segment_of(program->module, (uintptr_t)program->base + offset, 1))
        return -1;
    while (++site < program->sites.items + program->sites.count && site->offset <= offset) {
        uint32_t position = offset - site->offset;
        if (position >= site->free_size)
            continue;
        if (!site->punned_distance && site->island == NOWHERE)
            return position == 0 ? OPCODE_LONG_JUMP : -1;
        uint8_t bytes[LONG_JUMP_SIZE];
        return position < site_indirect_bytes(site, bytes) ? bytes[position] : program->base[offset];
    }
    const struct function *holder = program_function_at(program, offset);
    return holder && function_is_rewritten(program, holder) ? -1 : program->base[offset];
}

static bool has_page(struct program *program, uintptr_t address)
{
    FOR_EACH(page, program->trampoline_pages)
    if ((uintptr_t)page->address == address)
        return true;
    if (program->trampoline_pages.count >= MOST_PAGES || !LIST_RESERVE(program->trampoline_pages, 1) ||
        !code_memory_map_at(address, os_page_size()))
        return false;
    LIST_ADD(program->trampoline_pages, (uint8_t *)address);
    return true;
}

static bool claim(struct program *program, uint8_t *trampoline)
{
    if (!has_page(program, os_page_of((uintptr_t)trampoline)) ||
        !has_page(program, os_page_of((uintptr_t)trampoline + FAR_JUMP_SIZE - 1)) ||
        memchr(trampoline, CLAIMED, FAR_JUMP_SIZE))
        return false;
    memset(trampoline, CLAIMED, FAR_JUMP_SIZE);
    return true;
}

static unsigned choose_byte(const struct program *program)
{
    if ((uintptr_t)program->base > UINT32_MAX)
        return CHOICE_BELOW_MODULE;
    return os_call(SYS_brk, 0) >= HIGH_HEAP ? CHOICE_BELOW_HEAP : CHOICE_ABOVE_HEAP;
}

bool punned_jump_plan(struct program *program, struct site *site)
{
    uint8_t operand[LONG_JUMP_SIZE - 1];
    unsigned free_bytes = site->free_size - 1U, attempts = 1;
    unsigned choices = free_bytes == 1 ? LAST_RESORT_CHOICES : CHOICES;
    for (unsigned i = 0; i < sizeof operand; i++) {
        int byte = i < free_bytes ? 0 : final_byte(program, site, site->offset + 1 + i);
        if (byte < 0)
            return false;
        operand[i] = (uint8_t)byte;
        attempts *= i < free_bytes ? choices : 1;
    }
    unsigned first_choice = choose_byte(program);
    /* In a row of short sites, each one's byte picks the page of the one before it, so they take turns. */
    if (free_bytes == 1 && operand[1] == OPCODE_LONG_JUMP && operand[3] == OPCODE_LONG_JUMP)
        first_choice = operand[2] + CHOICE_STEP;
    for (unsigned attempt = 0; attempt < attempts; attempt++) {
        for (unsigned i = 0, digits = attempt; i < free_bytes; i++, digits /= choices)
            operand[i] = (uint8_t)(first_choice + digits % choices * CHOICE_STEP);
        site->punned_distance = read_int32(operand);
        if (site->punned_distance && claim(program, trampoline_address(program, site)))
            return true;
    }
    site->punned_distance = 0;
    return false;
}

void punned_jumps_forget(struct program *program)
{
    FOR_EACH(page, program->trampoline_pages)
    os_unmap(page->address, os_page_size());
    program->trampoline_pages.count = 0;
}

#include "decoder/attach/patches.h"

#include <errno.h>
#include <string.h>
#include <sys/ptrace.h>

#include "decoder/ptrace/long_writes.h"
#include "decoder/ptrace/stopped_process.h"

enum { MOST_SITES = 1 << 12, SEARCHED_WORDS = (64 << 10) / sizeof(uint64_t) };

struct sites {
    struct patch_site *items;
    uint32_t count;
    uint64_t lowest, highest;
};

static uint64_t moved(const struct sites *sites, uint64_t pc)
{
    for (uint32_t i = 0; pc > sites->lowest && pc < sites->highest && i < sites->count; i++) {
        uint64_t offset = pc - sites->items[i].entry;
        if (offset > 0 && offset < PATCH_SIZE && sites->items[i].moved_to[offset])
            return sites->items[i].moved_to[offset];
    }
    return pc;
}

/* A handler may have interrupted the thread within those bytes, and would return there. Nothing but its frame
 * holds such an address, and the copy does what the bytes did, so the frame need not be told from a stale
 * one. */
static void move_interrupted_code(const struct sites *sites, pid_t tid, uint64_t stack_pointer)
{
    static uint64_t words[SEARCHED_WORDS];
    stack_pointer &= -sizeof *words;
    size_t count = proc_read_some(tid, stack_pointer, words, sizeof words) / sizeof *words;
    for (size_t i = 0; i < count; i++) {
        uint64_t pc = moved(sites, words[i]);
        if (pc != words[i])
            proc_write(tid, stack_pointer + i * sizeof *words, &pc, sizeof pc);
    }
}

static void move_threads(const struct sites *sites, struct visit *visit, const struct stopped_process *others)
{
    for (unsigned i = 0; i < others->threads->len; i++) {
        struct tracee *tracee = process_thread(others, i);
        uint64_t pc = registers_pc(&tracee->registers);
        registers_set_pc(&tracee->registers, moved(sites, pc));
        if (registers_pc(&tracee->registers) != pc)
            registers_set(tracee->tid, &tracee->registers);
        move_interrupted_code(sites, tracee->tid, registers_stack_pointer(&tracee->registers));
    }
    registers_set_pc(&visit->tracee.registers, moved(sites, registers_pc(&visit->tracee.registers)));
    move_interrupted_code(sites, visit->tracee.tid, visit->thread.frame);
}

/* One write for each, so that none is left half done. */
static bool write_site(pid_t tid, uint64_t entry, const uint8_t *bytes)
{
    uint64_t word;
    if (!proc_read(tid, entry, &word, sizeof word))
        return false;
    memcpy(&word, bytes, PATCH_SIZE);
    return ptrace(PTRACE_POKETEXT, tid, entry, word) == 0;
}

/* Keeps those that have to be written. */
static bool select_sites(struct sites *sites, const struct visit *visit, bool are_wanted, struct error *error)
{
    uint32_t listed = sites->count;
    sites->count = 0;
    for (const struct patch_site *site = sites->items; site < sites->items + listed; site++) {
        uint8_t present[PATCH_SIZE] = {0};
        proc_read(visit->tracee.tid, site->entry, present, sizeof present);
        if (memcmp(present, are_wanted ? site->original : site->jump, PATCH_SIZE) == 0) {
            sites->lowest = MIN(sites->lowest, site->entry);
            sites->highest = MAX(sites->highest, site->entry + PATCH_SIZE);
            sites->items[sites->count++] = *site;
        } else if (are_wanted && memcmp(present, site->jump, PATCH_SIZE) != 0) {
            return error_set(error,
                             "process %d has its allocator changed by another tool; end that one first",
                             visit->target->pid);
        }
    }
    return true;
}

static void hold_back_writers(struct visit *visit, struct stopped_process *others)
{
    for (unsigned i = others->threads->len; i-- > 0;) {
        if (!long_write_was_cut(process_thread(others, i)))
            continue;
        if (!visit->writers)
            visit->writers = g_array_new(false, false, sizeof(struct tracee));
        g_array_append_vals(visit->writers, process_thread(others, i), 1);
        g_array_remove_index_fast(others->threads, i);
    }
}

bool patches_switch(struct visit *visit, const struct attach_reply *reply, bool are_wanted,
                    struct error *error)
{
    pid_t tid = visit->tracee.tid;
    uint32_t count = MIN(reply->site_count, MOST_SITES);
    g_autofree struct patch_site *items = g_new(struct patch_site, count);
    struct sites sites = {items, count, .lowest = UINT64_MAX};
    if (!proc_read(tid, reply->sites, items, count * sizeof *items))
        return error_set(error, "process %d has ended", visit->target->pid);
    if (!select_sites(&sites, visit, are_wanted, error))
        return false;
    if (!sites.count)
        return true;
    struct stopped_process others;
    if (!process_stop_others(&others, &visit->tracee, error))
        return false;
    if (are_wanted)
        move_threads(&sites, visit, &others);
    bool is_written = true;
    for (const struct patch_site *site = items; is_written && site < items + sites.count; site++)
        is_written = write_site(tid, site->entry, are_wanted ? site->jump : site->original) ||
                     error_set(error, "the code of process %d cannot be written: %s", visit->target->pid,
                               g_strerror(errno));
    hold_back_writers(visit, &others);
    process_release(&others);
    return is_written;
}

#include "preload/rewrite/hits/live_code.h"

#include <linux/futex.h>
#include <linux/membarrier.h>
#include <signal.h>
#include <string.h>

#include "preload/rewrite/hits/memory_file.h"
#include "preload/rewrite/instructions/assembler.h"

enum {
    MOST_OPEN_RANGES = 8,
    SETTLING_PAUSES = 200, /* some microseconds, which is longer than an instruction stays in flight */
    DRAFT_SIZE = 4 * CPU_LEAST_PAGE_SIZE
};

static const uint8_t parking_loop[] = {0xeb, 0xfe};

static struct open_range {
    uintptr_t start, end;
    int protection;
} ranges[MOST_OPEN_RANGES];
static _Atomic unsigned range_count;

/* Also where mprotect has failed, as it does at the limit of mappings or of data: a probe must come out. */
static bool uses_file;

/* Neighbouring writes to that file, which are made as one. */
static struct {
    uint8_t *start;
    size_t size;
    uint8_t bytes[DRAFT_SIZE];
} draft;

/* The write that is under way, for a child that another thread forks meanwhile. */
static struct {
    uint8_t *address;
    _Atomic size_t size;
    uint8_t bytes[LIVE_CODE_MAX_WRITE];
} pending;

bool live_code_is_allowed(const uint8_t *address)
{
    uintptr_t page = os_page_of((uintptr_t)address);
    uint64_t signals = 0;
    return os_allows(SYS_mprotect, page, os_page_size(), CODE_PROTECTION | PROT_WRITE) &&
           os_allows(SYS_mprotect, page, os_page_size(), CODE_PROTECTION) &&
           os_allows(SYS_rt_sigprocmask, SIG_SETMASK, &signals, &signals, sizeof signals);
}

/* The kernel adds 0 to the page's first word, or fails where a store would fault. */
static bool is_writable(uintptr_t page)
{
    return os_call(SYS_futex, page, FUTEX_WAKE_OP_PRIVATE, 0, 0, page,
                   FUTEX_OP(FUTEX_OP_ADD, 0, FUTEX_OP_CMP_EQ, 0)) >= 0;
}

static bool open_range(uintptr_t start, uintptr_t end, int protection)
{
    for (unsigned i = 0; i < range_count; i++)
        if (ranges[i].start <= start && end <= ranges[i].end)
            return true;
    /* The program may have made it so by a system call that no hook saw. */
    if (end - start == os_page_size() && is_writable(start))
        protection |= PROT_WRITE;
    ranges[range_count] = (struct open_range){start, end, protection};
    range_count++;
    if (os_call(SYS_mprotect, start, end - start, protection | PROT_READ | PROT_WRITE) == 0)
        return true;
    range_count--;
    return uses_file = os_is_readable((const void *)start) && memory_file_open((const uint8_t *)start, true);
}

bool live_code_open(const uint8_t *start, size_t size, int first_protection, int last_protection)
{
    uintptr_t first = os_page_of((uintptr_t)start), end = round_up((uintptr_t)start + size, os_page_size());
    bool is_long = end - first > 2 * os_page_size();
    if (uses_file || (!is_long && !range_count && (uses_file = memory_file_open(start, false))))
        return true;
    if (range_count + 2 > MOST_OPEN_RANGES)
        live_code_close();
    if (is_long)
        return open_range(first, end, first_protection);
    return open_range(first, first + os_page_size(), first_protection) &&
           open_range(end - os_page_size(), end, last_protection);
}

void live_code_flush(void)
{
    if (draft.size)
        memory_file_write(draft.start, draft.bytes, draft.size);
    draft.size = 0;
}

void live_code_close(void)
{
    live_code_flush();
    for (; range_count; range_count--) {
        const struct open_range *range = &ranges[range_count - 1];
        os_call(SYS_mprotect, range->start, range->end - range->start, range->protection);
    }
    uses_file = false;
    memory_file_settle();
}

void live_code_synchronise(void)
{
    if (memory_file_is_alone())
        return;
    /* A forked child has to register again. */
    if (os_call(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE) == 0 ||
        (os_call(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED_SYNC_CORE) == 0 &&
         os_call(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE) == 0))
        return;
    atomic_thread_fence(memory_order_seq_cst);
    for (unsigned i = 0; i < SETTLING_PAUSES; i++)
        __builtin_ia32_pause();
}

static void add_to_draft(uint8_t *address, const uint8_t *bytes, size_t size)
{
    size_t offset = (uintptr_t)address - (uintptr_t)draft.start;
    if (!draft.size || offset > sizeof draft.bytes - size || offset >= draft.size + CPU_LEAST_PAGE_SIZE) {
        live_code_flush();
        draft.start = address;
        offset = 0;
    }
    if (offset > draft.size)
        memcpy(draft.bytes + draft.size, draft.start + draft.size, offset - draft.size);
    memcpy(draft.bytes + offset, bytes, size);
    if (offset + size > draft.size)
        draft.size = offset + size;
}

static void store(uint8_t *address, const uint8_t *bytes, size_t size)
{
    if (uses_file)
        memory_file_write(address, bytes, size);
    else
        memcpy(address, bytes, size);
}

/* The bytes lie within one cache line. */
static void store_at_once(uint8_t *address, const uint8_t *bytes, size_t size)
{
    uint8_t *end = (uint8_t *)round_up((uintptr_t)address + size, CODE_FETCH_SIZE);
    uint8_t *start = address + sizeof(uint64_t) <= end ? address : end - sizeof(uint64_t);
    uint64_t word;
    memcpy(&word, start, sizeof word);
    memcpy((uint8_t *)&word + (address - start), bytes, size);
    if (uses_file)
        store(address, bytes, size);
    else
        __asm__ volatile("movq %1, (%0)" : : "r"(start), "r"(word) : "memory");
}

static void begin_write(uint8_t *address, const uint8_t *bytes, size_t size)
{
    pending.address = address;
    memcpy(pending.bytes, bytes, size);
    atomic_store_explicit(&pending.size, size, memory_order_release);
    atomic_signal_fence(memory_order_seq_cst);
}

static void end_write(void)
{
    atomic_store_explicit(&pending.size, 0, memory_order_release);
}

void live_code_put(uint8_t *address, const uint8_t *bytes, size_t size)
{
    if (size && uses_file && memory_file_is_alone()) {
        add_to_draft(address, bytes, size);
        return;
    }
    if (size <= sizeof pending.bytes)
        begin_write(address, bytes, size);
    store(address, bytes, size);
    end_write();
}

void live_code_park(uint8_t *address)
{
    store_at_once(address, parking_loop, sizeof parking_loop);
}

bool live_code_is_parked(const uint8_t *address)
{
    return memcmp(address, parking_loop, sizeof parking_loop) == 0;
}

void live_code_replace(uint8_t *address, const uint8_t *bytes, size_t size)
{
    const size_t head = sizeof parking_loop;
    if (memory_file_is_alone()) {
        live_code_put(address, bytes, size);
        return;
    }
    begin_write(address, bytes, size);
    if (size > head && (uintptr_t)(address + 1) % CODE_FETCH_SIZE == 0 && address[0] == bytes[0]) {
        store_at_once(address + 1, bytes + 1, size - 1);
    } else if (size != LONG_JUMP_SIZE ||
               ((uintptr_t)address % CODE_FETCH_SIZE + size <= CODE_FETCH_SIZE && !uses_file)) {
        store_at_once(address, bytes, size);
    } else {
        live_code_park(address);
        live_code_synchronise();
        store(address + head, bytes + head, size - head);
        live_code_synchronise();
        store_at_once(address, bytes, head);
    }
    end_write();
}

void live_code_recover(void)
{
    memory_file_close();
    /* Its thread may have written on after the pages' protection was copied. */
    for (unsigned i = 0; i < range_count; i++)
        os_call(SYS_mprotect, ranges[i].start, ranges[i].end - ranges[i].start,
                ranges[i].protection | PROT_READ | PROT_WRITE);
    if (pending.size && (uses_file ? memory_file_open(pending.address, true) : range_count > 0))
        store(pending.address, pending.bytes, pending.size);
    end_write();
    live_code_close();
}

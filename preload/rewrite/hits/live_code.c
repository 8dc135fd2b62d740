#include "preload/rewrite/hits/live_code.h"

#include <fcntl.h>
#include <linux/membarrier.h>
#include <signal.h>
#include <string.h>
#include <sys/single_threaded.h>

enum {
    MOST_OPEN_RANGES = 8,
    FETCH_SIZE = 16,      /* processors fetch code in aligned pieces of at least this size */
    SETTLING_PAUSES = 200 /* some microseconds, which is longer than an instruction stays in flight */
};

static const uint8_t parking_loop[] = {0xeb, 0xfe};

static struct open_range {
    uintptr_t start, end;
    int protection;
} ranges[MOST_OPEN_RANGES];
static _Atomic unsigned range_count;

/* Where mprotect has failed, as it does at the limit of mappings or of data. A probe must come out all the
 * same.
 */
static long memory_file = -1;

static struct {
    uint8_t *address;
    _Atomic size_t size;
    uint8_t bytes[LIVE_CODE_MAX_WRITE];
} pending;

bool live_code_is_allowed(const uint8_t *address)
{
    uintptr_t page = os_page_of((uintptr_t)address);
    uint64_t signals;
    return os_allows(SYS_mprotect, page, os_page_size(), CODE_PROTECTION | PROT_WRITE) &&
           os_allows(SYS_mprotect, page, os_page_size(), CODE_PROTECTION) &&
           os_allows(SYS_rt_sigprocmask, SIG_SETMASK, &signals, &signals, sizeof signals);
}

static bool open_range(uintptr_t start, uintptr_t end, int protection)
{
    for (unsigned i = 0; i < range_count; i++)
        if (ranges[i].start <= start && end <= ranges[i].end)
            return true;
    ranges[range_count] = (struct open_range){start, end, protection};
    range_count++;
    if (os_call(SYS_mprotect, start, end - start, protection | PROT_READ | PROT_WRITE) == 0)
        return true;
    range_count--;
    if (memory_file < 0 && os_is_readable((const void *)start))
        memory_file = os_call(SYS_openat, AT_FDCWD, "/proc/self/mem", O_WRONLY | O_CLOEXEC);
    return memory_file >= 0;
}

bool live_code_open(const uint8_t *start, size_t size, int first_protection, int last_protection)
{
    uintptr_t first = os_page_of((uintptr_t)start), end = round_up((uintptr_t)start + size, os_page_size());
    if (range_count + 2 > MOST_OPEN_RANGES)
        live_code_close();
    if (end - first > 2 * os_page_size())
        return open_range(first, end, first_protection);
    return open_range(first, first + os_page_size(), first_protection) &&
           open_range(end - os_page_size(), end, last_protection);
}

void live_code_close(void)
{
    for (; range_count; range_count--) {
        const struct open_range *range = &ranges[range_count - 1];
        os_call(SYS_mprotect, range->start, range->end - range->start, range->protection);
    }
    if (memory_file >= 0)
        os_call(SYS_close, memory_file);
    memory_file = -1;
}

void live_code_synchronise(void)
{
    if (__libc_single_threaded)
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

static void store(uint8_t *address, const uint8_t *bytes, size_t size)
{
    if (memory_file >= 0)
        os_call(SYS_pwrite64, memory_file, bytes, size, address);
    else
        memcpy(address, bytes, size);
}

/* The bytes lie within one cache line. */
static void store_at_once(uint8_t *address, const uint8_t *bytes, size_t size)
{
    uintptr_t last = ((uintptr_t)address + size - 1) | (FETCH_SIZE - 1);
    uint8_t *start =
        (uintptr_t)address + sizeof(uint64_t) - 1 <= last ? address : (uint8_t *)last + 1 - sizeof(uint64_t);
    uint64_t word;
    memcpy(&word, start, sizeof word);
    memcpy((uint8_t *)&word + (address - start), bytes, size);
    if (memory_file >= 0)
        store(address, bytes, size);
    else
        __asm__ volatile("movq %1, (%0)" : : "r"(start), "r"(word) : "memory");
}

static void begin_write(uint8_t *address, const uint8_t *bytes, size_t size)
{
    pending.address = address;
    memcpy(pending.bytes, bytes, size);
    pending.size = size;
}

void live_code_put(uint8_t *address, const uint8_t *bytes, size_t size)
{
    if (size <= sizeof pending.bytes)
        begin_write(address, bytes, size);
    store(address, bytes, size);
    pending.size = 0;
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
    begin_write(address, bytes, size);
    if ((uintptr_t)(address + 1) % FETCH_SIZE == 0 && address[0] == bytes[0]) {
        store_at_once(address + 1, bytes + 1, size - 1);
    } else if (size <= head || ((uintptr_t)address % FETCH_SIZE + size <= FETCH_SIZE && memory_file < 0)) {
        store_at_once(address, bytes, size);
    } else {
        live_code_park(address);
        live_code_synchronise();
        store(address + head, bytes + head, size - head);
        live_code_synchronise();
        store_at_once(address, bytes, head);
    }
    pending.size = 0;
}

void live_code_recover(void)
{
    /* It leads to the parent's memory. */
    if (memory_file >= 0) {
        os_call(SYS_close, memory_file);
        memory_file = os_call(SYS_openat, AT_FDCWD, "/proc/self/mem", O_WRONLY | O_CLOEXEC);
    }
    /* Its thread may have written on after the pages' protection was copied. */
    for (unsigned i = 0; i < range_count; i++)
        os_call(SYS_mprotect, ranges[i].start, ranges[i].end - ranges[i].start,
                ranges[i].protection | PROT_READ | PROT_WRITE);
    if (pending.size && (range_count || memory_file >= 0))
        store(pending.address, pending.bytes, pending.size);
    pending.size = 0;
    live_code_close();
}

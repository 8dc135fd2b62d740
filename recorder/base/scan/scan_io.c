#include "recorder/base/scan/scan_io.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/uio.h>

#include "recorder/base/varint.h"

enum { WORD = sizeof(uint64_t), MAX_NAME = 256 };

/* The bits of an entry of /proc/PID/pagemap. */
#define PAGE_IS_PRESENT (UINT64_C(1) << 63)
#define PAGE_IS_SWAPPED (UINT64_C(1) << 62)
#define PAGE_IS_OF_FILE (UINT64_C(1) << 61)

void scan_refuse(struct scanner *scanner, enum scan_refusal refusal, long error)
{
    if (scanner->refusal)
        return;
    scanner->refusal = refusal;
    scanner->error = error < 0 ? (int)-error : 0;
}

long scan_open_file(struct scanner *scanner, const char *name)
{
    return scan_call(scanner, SYS_openat, scanner->directory, name, O_RDONLY | O_CLOEXEC);
}

/* The file also gives pages that the program has protected. A process that has changed its user may not open
 * it, but may still read itself. */
static long read_some(struct scanner *scanner, uint64_t address, void *bytes, size_t size)
{
    if (scanner->memory >= 0)
        return scan_call(scanner, SYS_pread64, scanner->memory, bytes, size, address);
    struct iovec here = {bytes, size}, there = {(void *)address, size};
    return scan_call(scanner, SYS_process_vm_readv, scanner->pid, &here, 1, &there, 1, 0);
}

bool scan_peek(struct scanner *scanner, uint64_t address, void *bytes, size_t size)
{
    return !scanner->refusal && read_some(scanner, address, bytes, size) == (long)size;
}

bool scan_read(struct scanner *scanner, const volatile void *address, void *bytes, size_t size)
{
    long got = scanner->refusal ? 0 : read_some(scanner, (uintptr_t)address, bytes, size);
    if (got != (long)size)
        scan_refuse(scanner, SCAN_REFUSED_UNREADABLE, got);
    return !scanner->refusal;
}

/* systemd's usual filter kills for mincore. */
static bool may_be_filtered(struct scanner *scanner)
{
    static const char unfiltered[] = "\nSeccomp:\t0";
    long file = scan_open_file(scanner, "status");
    if (file < 0)
        return true;
    long size = scan_call(scanner, SYS_read, file, scanner->words, sizeof scanner->words);
    scan_call(scanner, SYS_close, file);
    return size <= 0 || !memmem(scanner->words, (size_t)size, unfiltered, sizeof unfiltered - 1);
}

void scanner_open(struct scanner *scanner, const char *directory, int pid, uint64_t anchor)
{
    scanner->pid = pid;
    scanner->directory =
        scan_call(scanner, SYS_openat, AT_FDCWD, directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
    scanner->memory = scanner->pagemap = -1;
    if (scanner->directory < 0) {
        scan_refuse(scanner, SCAN_REFUSED_NO_PROC, scanner->directory);
        return;
    }
    scanner->memory = scan_open_file(scanner, "mem");
    scanner->pagemap = scan_open_file(scanner, "pagemap");
    scanner->avoids_mincore = scanner->pagemap < 0 && may_be_filtered(scanner);
    if (!scan_read(scanner, (const void *)anchor, &scanner->anchor, sizeof scanner->anchor))
        return;
    if (scanner->anchor.version != SCAN_ANCHOR_VERSION)
        scan_refuse(scanner, SCAN_REFUSED_OTHER_VERSION, 0);
    if (scanner->anchor.flags & SCAN_HAS_SANITIZER)
        scan_refuse(scanner, SCAN_REFUSED_SANITIZER, 0);
}

void scanner_close(struct scanner *scanner)
{
    long *descriptors[] = {&scanner->directory, &scanner->memory, &scanner->pagemap};
    for (size_t i = 0; i < sizeof descriptors / sizeof *descriptors; i++) {
        if (*descriptors[i] >= 0)
            scan_call(scanner, SYS_close, *descriptors[i]);
        *descriptors[i] = -1;
    }
}

/* Fills `pages` with whether each is worth reading. Without the page map, which only our own process can
 * lack, mincore will do unless something has been swapped out. */
static void find_written_pages(struct scanner *scanner, uint64_t address, size_t count, bool is_shared)
{
    if (scanner->pagemap >= 0) {
        long got = scan_call(scanner, SYS_pread64, scanner->pagemap, scanner->pages, count * WORD,
                             address / scanner->page_size * WORD);
        if (got != (long)(count * WORD))
            scan_refuse(scanner, SCAN_REFUSED_UNREADABLE, got);
        for (uint64_t *page = scanner->pages; page < scanner->pages + count; page++)
            *page = *page & (PAGE_IS_PRESENT | PAGE_IS_SWAPPED) && (is_shared || !(*page & PAGE_IS_OF_FILE));
        return;
    }
    uint8_t *resident = (uint8_t *)scanner->words;
    bool is_known = !scanner->avoids_mincore &&
                    scan_call(scanner, SYS_mincore, address, count * scanner->page_size, resident) == 0;
    for (size_t i = 0; i < count; i++)
        scanner->pages[i] = !is_known || resident[i] & 1;
}

/* Returns how much to go on by. A page that cannot be read at all is a guard, or lies past its file's end. */
static uint64_t visit_run(struct scanner *scanner, uint64_t address, size_t size, scan_run_visitor *visit)
{
    long got = read_some(scanner, address, scanner->words, size);
    if (got > 0)
        visit(scanner, address, (size_t)got / WORD);
    else if (got != -EIO && got != -EFAULT)
        scan_refuse(scanner, SCAN_REFUSED_UNREADABLE, got);
    return got > 0 ? (uint64_t)got : scanner->page_size;
}

void scan_visit_pages(struct scanner *scanner, struct scan_range range, bool is_shared,
                      scan_run_visitor *visit)
{
    const uint64_t page = scanner->page_size;
    for (uint64_t base = range.start & -page; base < range.end && !scanner->refusal;
         base += SCAN_PAGEMAP_ENTRIES * page) {
        size_t count = (range.end - base + page - 1) / page;
        count = count < SCAN_PAGEMAP_ENTRIES ? count : SCAN_PAGEMAP_ENTRIES;
        find_written_pages(scanner, base, count, is_shared);
        for (size_t first = 0; first < count && !scanner->refusal;) {
            size_t run = 0;
            while (first + run < count && scanner->pages[first + run] && run < sizeof scanner->words / page)
                run++;
            first += run ? (visit_run(scanner, base + first * page, run * page, visit) + page - 1) / page : 1;
        }
    }
}

uint8_t *scan_reserve(struct scanner *scanner, enum scan_section section, size_t size)
{
    size_t *used = &scanner->output_sizes[section];
    if (*used + size > SCAN_OUTPUT_SIZE) {
        if (!scanner->refusal && !scanner->store(scanner->context, section, scanner->outputs[section], *used))
            scan_refuse(scanner, SCAN_REFUSED_NO_MEMORY, 0);
        *used = 0;
    }
    return scanner->outputs[section] + *used;
}

void scan_write_area(struct scanner *scanner, enum scan_area kind, struct scan_range range, uint64_t label,
                     const char *name)
{
    if (range.start >= range.end)
        return;
    uint8_t *next = scan_reserve(scanner, SECTION_FACTS, 6 * VARINT_MAX_SIZE + MAX_NAME);
    next = put_varint(put_varint(put_varint(next, FACT_AREA), kind), range.start);
    next = put_varint(put_varint(next, range.end - range.start), label);
    scan_commit(scanner, SECTION_FACTS, put_string(next, name, strnlen(name, MAX_NAME)));
}

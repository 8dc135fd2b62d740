#include "decoder/read/memory/process_memory.h"

#include <fcntl.h>
#include <gelf.h>
#include <sys/stat.h>
#include <unistd.h>

#include "decoder/read/memory/process_finder.h"
#include "recorder/base/smaps.h"

/* Of an entry in /proc/PID/pagemap. */
enum { EXCLUSIVE_BIT = 56, PRESENT_BIT = 63, ENTRIES_PER_READ = 64 * PAGES_PER_GROUP };

char *process_memory_title(int directory)
{
    g_autoptr(GString) title = process_read_file(directory, "cmdline");
    for (size_t index = 0; title && index < title->len; index++)
        if (!title->str[index])
            title->str[index] = ' ';
    return title && *g_strchomp(title->str) ? g_strdup(title->str) : NULL;
}

/* The name is a path in our root or in the process's own. An executable that was replaced is still `exe`. */
int process_memory_open_file(int directory, const char *name, uint64_t inode)
{
    g_autofree char *inside = g_strconcat("root", name, NULL);
    const char *const paths[] = {"exe", inside, name};
    for (size_t index = 0; index < G_N_ELEMENTS(paths); index++) {
        struct stat status;
        if (fstatat(directory, paths[index], &status, 0) == 0 && S_ISREG(status.st_mode) &&
            status.st_ino == inode)
            return openat(directory, paths[index], O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    }
    return -1;
}

static uint64_t whole_pages(uint64_t size, uint64_t page_size)
{
    return (size + page_size - 1) / page_size * page_size;
}

/* The kernel does not say where a bss ends, and joins it with whatever is mapped next to it. */
static void find_static_data(int directory, const struct smaps_area *source, uint64_t page_size,
                             struct memory_area *area)
{
    int descriptor = process_memory_open_file(directory, source->name, source->inode);
    if (descriptor < 0)
        return;
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(descriptor, ELF_C_READ, NULL);
    GElf_Phdr segment;
    for (int index = 0; elf && gelf_getphdr(elf, index, &segment); index++) {
        if (segment.p_type != PT_LOAD || !(segment.p_flags & PF_W))
            continue;
        area->kind = area->kind == AREA_FILE ? AREA_DATA : area->kind;
        area->bss_size = whole_pages(segment.p_vaddr + segment.p_memsz, page_size) -
                         whole_pages(segment.p_vaddr + segment.p_filesz, page_size);
    }
    elf_end(elf);
    close(descriptor);
}

static void read_pages(int pagemap, struct memory_map *map, const struct smaps_area *area)
{
    uint64_t entries[ENTRIES_PER_READ], end = area->end / map->page_size;
    for (uint64_t first = area->start / map->page_size; first < end; first += ENTRIES_PER_READ) {
        ssize_t size = pread(pagemap, entries, MIN(end - first, ENTRIES_PER_READ) * sizeof *entries,
                             (off_t)(first * sizeof *entries));
        if (size <= 0)
            return;
        size_t count = (size_t)size / sizeof *entries;
        for (size_t start = 0; start < count; start += PAGES_PER_GROUP) {
            struct page_group group = {.first = first + start};
            for (size_t page = 0; page < MIN(count - start, PAGES_PER_GROUP); page++) {
                group.resident |= (entries[start + page] >> PRESENT_BIT & 1) << page;
                group.exclusive |= (entries[start + page] >> EXCLUSIVE_BIT & 1) << page;
            }
            memory_map_add_group(map, group);
        }
    }
}

struct memory_map *process_memory_map(int directory, bool in_detail)
{
    g_autoptr(GString) text = process_read_file(directory, "smaps");
    if (!text || text->len == 0)
        return NULL;
    struct memory_map *map = memory_map_new();
    map->page_size = (uint64_t)sysconf(_SC_PAGESIZE);
    int pagemap = in_detail ? openat(directory, "pagemap", O_RDONLY | O_CLOEXEC) : -1;
    struct smaps_parser parser = {0};
    const struct smaps_area *source = &parser.area;
    for (char *rest = text->str; rest;) {
        if (!smaps_take_line(&parser, strsep(&rest, "\n")))
            continue;
        struct memory_area area = {.start = source->start,
                                   .end = source->end,
                                   .kind = source->kind,
                                   .resident_bytes = source->proportional,
                                   .swapped_bytes = source->swapped};
        if (in_detail && source->is_private_data)
            find_static_data(directory, source, map->page_size, &area);
        g_array_append_val(map->areas, area);
        if (pagemap >= 0 && smaps_area_has_pages(source))
            read_pages(pagemap, map, source);
    }
    map->flags = parser.map_flags;
    if (pagemap >= 0)
        close(pagemap);
    return map;
}

/* An allocator to preload behind the library. It writes libunwind's view of each allocation's stack to the
 * file that PLAIN_WALK names, a line each, and at exit where the modules were. */
#define UNW_LOCAL_ONLY
#include <fcntl.h>
#include <libunwind.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { DEPTH_MAX = 512 };

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *old, size_t size);

static void write_line(const char *line, int size)
{
    static int output;
    const char *path = output ? NULL : getenv("PLAIN_WALK");
    if (path)
        output = open(path, O_WRONLY | O_CREAT | O_APPEND, 0600);
    if (write(output, line, size) != size)
        abort();
}

static void *walked(void *block)
{
    static void *addresses[DEPTH_MAX];
    static char line[DEPTH_MAX * 17 + 1];
    int depth = unw_backtrace(addresses, DEPTH_MAX), size = 0;
    for (int i = 0; i < depth; i++)
        size += sprintf(line + size, "%lx ", (unsigned long)addresses[i]);
    line[size++] = '\n';
    if (block)
        write_line(line, size);
    return block;
}

void *malloc(size_t size)
{
    return walked(__libc_malloc(size));
}

void *calloc(size_t count, size_t size)
{
    return walked(__libc_calloc(count, size));
}

void *realloc(void *old, size_t size)
{
    return walked(__libc_realloc(old, size));
}

static int write_module(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size, (void)context;
    char line[4200];
    for (const Elf64_Phdr *segment = info->dlpi_phdr; segment < info->dlpi_phdr + info->dlpi_phnum; segment++)
        if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X))
            write_line(line, snprintf(line, sizeof line, "module %lx %lx %s\n",
                                      info->dlpi_addr + segment->p_vaddr, info->dlpi_addr, info->dlpi_name));
    return 0;
}

__attribute__((destructor)) static void write_modules(void)
{
    dl_iterate_phdr(write_module, NULL);
}

/* Writes a file of the rewriter's cache, and damages it. Its sections are used without further checks, so it
 * must be refused, or give exactly what was written.
 *
 *   input := section-size* cut(2 bytes) (offset(2 bytes) byte)*
 *
 * Each section holds the start of the input. A cut of 0 leaves the file its length. */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "decoder/base/cursor.h"
#include "preload/rewrite/cache/cache_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void require(bool condition)
{
    if (!condition)
        abort();
}

static void damage(int descriptor, struct cursor *input)
{
    uint16_t cut = 0, offset;
    cursor_read(input, &cut, sizeof cut);
    for (uint8_t byte; cursor_read(input, &offset, sizeof offset) && cursor_read(input, &byte, 1);)
        require(pwrite(descriptor, &byte, 1, offset) == 1);
    require(!cut || ftruncate(descriptor, cut) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct cursor input = cursor_over(data, size, NULL);
    struct cache_file written = {.descriptor = memfd_create("cache", MFD_CLOEXEC), .header.key = size};
    const void *sections[SECTION_COUNT];
    for (enum cache_section section = 0; section < SECTION_COUNT; section++) {
        uint8_t wanted = 0;
        cursor_read(&input, &wanted, 1);
        written.header.section_sizes[section] = wanted < size ? wanted : size;
        sections[section] = data;
    }
    require(cache_file_write(&written, sections));
    damage((int)written.descriptor, &input);
    struct cache_file found = {.descriptor = written.descriptor};
    if (cache_file_read_header(&found, size) && cache_file_is_intact(&found)) {
        require(memcmp(&found.header, &written.header, sizeof found.header) == 0);
        uint8_t bytes[UINT8_MAX];
        for (enum cache_section section = 0; section < SECTION_COUNT; section++)
            require(cache_file_read(&found, section, bytes) &&
                    memcmp(bytes, data, found.header.section_sizes[section]) == 0);
    }
    close((int)written.descriptor);
    return 0;
}

#include "preload/rewrite/cache/cache_file.h"

#include <sys/mman.h>

#include "preload/rewrite/cache/digest.h"
#include "recorder/os/memory.h"

enum { PIECE_SIZE = 256 << 10 /* stays in the processor's cache between the copy and the digest */ };

static uint64_t section_offset(const struct cache_header *header, enum cache_section section)
{
    uint64_t offset = os_page_size();
    for (enum cache_section earlier = 0; earlier < section; earlier++)
        offset += round_up(header->section_sizes[earlier], os_page_size());
    return offset;
}

uint64_t cache_file_size(const struct cache_header *header)
{
    return section_offset(header, SECTION_COUNT);
}

static uint64_t digest_of_header(const struct cache_header *header)
{
    return digest_bytes(0, &header->key, sizeof *header - offsetof(struct cache_header, key));
}

static size_t piece_size(uint64_t left)
{
    return left < PIECE_SIZE ? left : PIECE_SIZE;
}

static bool write_section(struct cache_file *file, enum cache_section section, const uint8_t *bytes)
{
    uint64_t offset = section_offset(&file->header, section), size = file->header.section_sizes[section],
             digest = 0;
    for (uint64_t done = 0; done < size; done += PIECE_SIZE) {
        size_t piece = piece_size(size - done);
        digest = digest_bytes(digest, bytes + done, piece);
        if (os_call(SYS_pwrite64, file->descriptor, bytes + done, piece, offset + done) != (long)piece)
            return false;
    }
    file->header.section_digests[section] = digest;
    return true;
}

bool cache_file_write(struct cache_file *file, const void *const sections[SECTION_COUNT])
{
    for (enum cache_section section = 0; section < SECTION_COUNT; section++)
        if (!write_section(file, section, sections[section]))
            return false;
    file->header.digest = digest_of_header(&file->header);
    return os_call(SYS_pwrite64, file->descriptor, &file->header, sizeof file->header, 0) ==
           sizeof file->header;
}

static bool read_at(const struct cache_file *file, uint64_t offset, void *bytes, size_t size)
{
    return os_call(SYS_pread64, file->descriptor, bytes, size, offset) == (long)size;
}

bool cache_file_read_header(struct cache_file *file, uint64_t key)
{
    return read_at(file, 0, &file->header, sizeof file->header) && file->header.key == key &&
           file->header.digest == digest_of_header(&file->header);
}

static bool is_section_intact(const struct cache_file *file, enum cache_section section, uint8_t *buffer)
{
    uint64_t offset = section_offset(&file->header, section), size = file->header.section_sizes[section],
             digest = 0;
    for (uint64_t done = 0; done < size; done += PIECE_SIZE) {
        if (!read_at(file, offset + done, buffer, piece_size(size - done)))
            return false;
        digest = digest_bytes(digest, buffer, piece_size(size - done));
    }
    return digest == file->header.section_digests[section];
}

/* By reading, as a mapping would answer a short file or a bad disk with SIGBUS. */
bool cache_file_is_intact(const struct cache_file *file)
{
    uint8_t *buffer = memory_allocate(PIECE_SIZE);
    bool is_intact = buffer != NULL;
    for (enum cache_section section = 0; section < SECTION_COUNT && is_intact; section++)
        is_intact = is_section_intact(file, section, buffer);
    memory_free(buffer, PIECE_SIZE);
    return is_intact;
}

void *cache_file_map(const struct cache_file *file, enum cache_section section, void *address, int protection,
                     struct list_memory *memory)
{
    size_t size = round_up(file->header.section_sizes[section], os_page_size());
    long mapped = size ? os_call(SYS_mmap, address, size, protection, MAP_PRIVATE | (address ? MAP_FIXED : 0),
                                 file->descriptor, section_offset(&file->header, section))
                       : 0;
    *memory = (struct list_memory){.size = mapped > 0 ? size : 0, .failed = mapped < 0};
    if (mapped <= 0)
        return NULL;
    range_table_add(&os_own_ranges, (void *)mapped, size);
    return (void *)mapped;
}

bool cache_file_read(const struct cache_file *file, enum cache_section section, void *bytes)
{
    return read_at(file, section_offset(&file->header, section), bytes, file->header.section_sizes[section]);
}

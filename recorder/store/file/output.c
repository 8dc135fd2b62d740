#include "recorder/store/file/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "recorder/base/checksum.h"
#include "recorder/base/guarded_word.h"
#include "recorder/os/os.h"
#include "recorder/os/seccomp.h"
#include "recorder/state/image.h"
#include "recorder/store/file/descriptor.h"

enum {
    CHUNK_SPACING = 64, /* buffers of different threads share no cache line */
    LARGEST_SLAB = 1 << 20,
    SLABS_IN_RING = 64,
    /* Up to here, writing zeros is quicker than fallocate and the page faults that follow it. */
    WRITE_ZEROS_UP_TO = 512 << 10
};

/* Mapped space that is handed out from its start. */
struct space {
    uint8_t *memory;
    uint64_t offset, size;
};

static struct file_header *header;

static _Atomic uint64_t taken_here;

static struct space slab;
static uint64_t slab_total;
static struct os_lock slab_lock;

/* The cursor is in the file, where every process that shares the space sees it. */
static struct space spare_space;
static _Atomic uint64_t *spare_cursor;
static const struct space *_Atomic spare;

static uint8_t *spare_address(uint64_t offset)
{
    const struct space *space = spare;
    return space && offset - space->offset < space->size ? space->memory + (offset - space->offset) : NULL;
}

static uint64_t take_spare(uint64_t size, uint64_t alignment)
{
    const struct space *space = spare;
    if (!space)
        return 0;
    uint64_t before = *spare_cursor, start;
    do {
        start = round_up(before, alignment);
        if (start + size > space->offset + space->size)
            return 0;
    } while (!atomic_compare_exchange_weak(spare_cursor, &before, round_up(start + size, CHUNK_ALIGNMENT)));
    return start;
}

uint64_t output_take(uint64_t size, uint64_t alignment)
{
    uint64_t start = take_spare(size, alignment), word = header->allocated;
    taken_here += size;
    if (start)
        return start;
    do
        start = round_up(guarded_value(word), alignment);
    while (!atomic_compare_exchange_weak(&header->allocated, &word,
                                         guarded_pack(round_up(start + size, CHUNK_ALIGNMENT))));
    return start;
}

uint64_t output_size(void)
{
    return guarded_value(header->allocated);
}

uint64_t output_taken_here(void)
{
    return taken_here;
}

static void commit(uint64_t end)
{
    uint64_t word = header->committed;
    while (guarded_value(word) < end &&
           !atomic_compare_exchange_weak(&header->committed, &word, guarded_pack(end)))
        continue;
}

int output_check_size_limit(uint64_t end)
{
    struct rlimit limit;
    long error = os_call(SYS_prlimit64, 0, RLIMIT_FSIZE, NULL, &limit);
    return error < 0 ? (int)error : end > limit.rlim_cur ? -EFBIG : 0;
}

static int write_all(int descriptor, uint64_t offset, const uint8_t *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        long written = os_call(SYS_pwrite64, descriptor, data + done, size - done, offset + done);
        if (written <= 0)
            return written ? (int)written : -EIO;
        done += (size_t)written;
    }
    return 0;
}

int output_write_zeros(int descriptor, uint64_t offset, uint64_t size)
{
    static uint8_t zeros[64 << 10];
    int error = 0;
    for (uint64_t done = 0; !error && done < size; done += sizeof zeros)
        error = write_all(descriptor, offset + done, zeros,
                          size - done < sizeof zeros ? size - done : sizeof zeros);
    return error;
}

static int fill(int descriptor, uint64_t offset, const void *data, uint64_t size)
{
    if (data)
        return write_all(descriptor, offset, data, size);
    long error = size > WRITE_ZEROS_UP_TO ? os_call(SYS_fallocate, descriptor, 0, offset, size) : -EOPNOTSUPP;
    return error == 0 || error == -ENOSPC ? (int)error : output_write_zeros(descriptor, offset, size);
}

int output_write(uint64_t offset, const void *data, size_t size)
{
    /* What said that this space is free, such as a ring's tail, is seen before what overwrites it. */
    atomic_thread_fence(memory_order_release);
    uint8_t *mapped = spare_address(offset);
    if (mapped) {
        if (data)
            memcpy(mapped, data, size);
        return 0;
    }
    int error = output_check_size_limit(offset + size);
    int descriptor = error ? error : descriptor_acquire();
    if (descriptor < 0)
        return descriptor;
    error = fill(descriptor, offset, data, size);
    descriptor_release(descriptor);
    if (!error)
        commit(offset + size);
    return error;
}

int output_reserve(uint64_t offset, uint64_t size)
{
    return output_write(offset, NULL, size);
}

/* What was set aside must stay reserved. */
bool output_can_release(void)
{
    return !spare && os_allows(SYS_fallocate, descriptor_kept, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
                               os_page_size(), os_page_size());
}

void output_release(uint64_t offset, uint64_t size)
{
    int descriptor = descriptor_acquire();
    if (descriptor < 0)
        return;
    os_call(SYS_fallocate, descriptor, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, offset, size);
    descriptor_release(descriptor);
}

long output_read(uint64_t offset, void *data, size_t size)
{
    const uint8_t *mapped = spare_address(offset);
    if (mapped && spare_address(offset + size - 1)) {
        memcpy(data, mapped, size);
        return (long)size;
    }
    int descriptor = descriptor_acquire();
    if (descriptor < 0)
        return descriptor;
    long result = os_call(SYS_pread64, descriptor, data, size, offset);
    descriptor_release(descriptor);
    return result;
}

static long map(uint64_t offset, size_t size, void *fixed, enum mapping_use use)
{
    int descriptor = descriptor_acquire();
    if (descriptor < 0)
        return descriptor;
    long address = mapping_add(descriptor, offset, size, fixed, use);
    descriptor_release(descriptor);
    return address;
}

long output_map_pages(size_t size, void *fixed, enum mapping_use use, uint64_t *offset)
{
    /* Whole pages: where disk blocks are smaller, a write to a page needs all of its blocks. */
    size = round_up(size, os_page_size());
    *offset = output_take(size, os_page_size());
    int error = output_reserve(*offset, size);
    if (error)
        return error;
    long address = map(*offset, size, fixed, use);
    return address < 0 && !fixed && spare_address(*offset) ? (long)spare_address(*offset) : address;
}

/* Slabs grow with their number, so that thousands of threads need few mappings and one needs little disk. */
static long take_from_slab(size_t size, uint64_t *offset)
{
    if (slab.size < size) {
        uint64_t largest = image_settings.max_size / SLABS_IN_RING;
        largest = largest && largest < LARGEST_SLAB ? largest : LARGEST_SLAB;
        uint64_t wanted = slab_total / 4 < largest ? slab_total / 4 : largest;
        wanted = round_up(wanted > size ? wanted : size, os_page_size());
        long address = output_map_pages(wanted, NULL, MAPPING_OF_BUFFERS, offset);
        if (address < 0)
            return address;
        slab = (struct space){(uint8_t *)address, *offset, wanted};
        slab_total += wanted;
    }
    struct space taken = slab;
    slab = (struct space){taken.memory + size, taken.offset + size, taken.size - size};
    *offset = taken.offset;
    return (long)taken.memory;
}

long output_map_chunk(size_t size, uint64_t *offset)
{
    size = round_up(size, CHUNK_SPACING);
    if (size >= os_page_size())
        return output_map_pages(size, NULL, MAPPING_OF_BUFFERS, offset);
    if ((*offset = take_spare(size, CHUNK_SPACING)))
        return (long)spare_address(*offset);
    if (!os_lock_take(&slab_lock))
        return -EDEADLK;
    long address = take_from_slab(size, offset);
    os_lock_release(&slab_lock);
    return address;
}

/* Not with zeros: parts of it hold data. */
static int reserve_all_before(uint64_t end)
{
    int descriptor = descriptor_acquire();
    if (descriptor < 0)
        return descriptor;
    int error = (int)os_call(SYS_fallocate, descriptor, 0, 0, end);
    descriptor_release(descriptor);
    return error;
}

static void map_spare(uint64_t size, bool with_earlier)
{
    uint64_t offset = output_take(size, os_page_size());
    taken_here -= size;
    if (output_reserve(offset, size) != 0)
        return;
    uint64_t start = with_earlier && reserve_all_before(offset) == 0 ? 0 : offset;
    long address = map(start, offset + size - start, NULL, MAPPING_OF_FILE);
    if (address < 0)
        return;
    spare_space = (struct space){(uint8_t *)address, start, offset + size - start};
    spare_cursor = (_Atomic uint64_t *)(address + (offset - start));
    *spare_cursor = offset + sizeof *spare_cursor;
    spare = &spare_space;
}

void output_set_aside(uint64_t ring_limit)
{
    if (!os_lock_take(&slab_lock))
        return;
    uint64_t ring_rest = ring_limit > taken_here ? ring_limit - taken_here : 1;
    if (!spare)
        map_spare(ring_limit ? round_up(ring_rest, os_page_size()) : OUTPUT_SPARE_SIZE, ring_limit != 0);
    os_lock_release(&slab_lock);
}

bool output_is_allowed(void)
{
    int descriptor = descriptor_kept;
    const char *path = "";
    return os_allows(SYS_prlimit64, 0, RLIMIT_FSIZE, NULL, path) &&
           os_allows(SYS_newfstatat, descriptor, "", path, AT_EMPTY_PATH) &&
           os_allows(SYS_pwrite64, descriptor, path, os_page_size(), os_page_size()) &&
           (!image_settings.text[SETTING_KEEP_SLOWEST] ||
            os_allows(SYS_pread64, descriptor, path, os_page_size(), os_page_size())) &&
           os_allows(SYS_openat, AT_FDCWD, path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, OUTPUT_FILE_MODE) &&
           os_allows(SYS_mmap, 0, os_page_size(), PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0) &&
           os_allows(SYS_mmap, 0, os_page_size(), PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
}

void output_label_chunk(struct chunk_header *chunk, enum chunk_kind kind, uint32_t number, uint64_t size)
{
    chunk->image_id = image_id();
    chunk->size = size;
    chunk->kind = kind;
    chunk->number = number;
    chunk->checksum = checksum_bytes(CHECKSUM_SEED, &chunk->image_id,
                                     sizeof *chunk - offsetof(struct chunk_header, image_id));
    atomic_thread_fence(memory_order_release);
    chunk->magic = CHUNK_MAGIC;
}

void output_use_file(struct file_header *mapped, void *first_page)
{
    header = mapped;
    spare = NULL;
    if (first_page) {
        slab = (struct space){(uint8_t *)first_page + CHUNK_SPACING, CHUNK_SPACING,
                              os_page_size() - CHUNK_SPACING};
        taken_here = os_page_size();
    }
}

bool output_has_file(void)
{
    return header != NULL;
}

void output_forget_parent(void)
{
    slab = (struct space){0};
    slab_total = 0;
    taken_here = 0;
    slab_lock = (struct os_lock){0};
    descriptor_forget_users();
    mapping_mark_inherited();
}

static enum stop_reason reason_for(int error)
{
    switch (error) {
    case ENOSPC:
    case EDQUOT:
        return STOP_DISK_FULL;
    case EFBIG:
        return STOP_FILE_SIZE_LIMIT;
    case ENOMEM:
    case EAGAIN:
        return seccomp_is_present() && !output_is_allowed() ? STOP_SECCOMP : STOP_NO_MEMORY;
    case EBADF:
        return STOP_DESCRIPTOR_LOST;
    case ENOENT:
        return STOP_DELETED;
    default:
        return error == EPERM && seccomp_is_present() ? STOP_SECCOMP : STOP_WRITE_FAILED;
    }
}

void *output_require(void *memory)
{
    if (!memory)
        output_fail(-ENOMEM);
    return memory;
}

bool output_fail(int error)
{
    image_stop(reason_for(-error), -error);
    return false;
}

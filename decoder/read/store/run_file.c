#include "decoder/read/store/run_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "recorder/base/checksum.h"
#include "recorder/base/chunk_check.h"
#include "recorder/base/guarded_word.h"
#include "recorder/base/snapshot.h"

enum { TORN_READ_ATTEMPTS = 4, MOST_PACKED_VALUES = 1 << 24 };

static uint32_t header_checksum(const struct file_header *header, uint32_t version)
{
    uint32_t checksum = checksum_bytes(CHECKSUM_SEED, header->magic, sizeof header->magic);
    checksum = checksum_bytes(checksum, &version, sizeof version);
    return checksum_bytes(checksum, &header->run_id, sizeof header->run_id);
}

/* A later format may have another checksum, so only a single flipped bit is taken for damage. */
static bool is_newer(const struct file_header *header)
{
    bool is_flipped = false;
    for (uint32_t known = 1; known <= FORMAT_VERSION; known++)
        is_flipped |= __builtin_popcount(header->version ^ known) == 1 &&
                      header->checksum == header_checksum(header, known);
    return memcmp(header->magic, FILE_MAGIC, sizeof header->magic) == 0 && header->version > FORMAT_VERSION &&
           !is_flipped;
}

static uint64_t size_now(const struct run_file *file)
{
    struct stat status;
    return fstat(storage_descriptor(&file->storage), &status) == 0 ? (uint64_t)status.st_size : 0;
}

static bool read_header(struct recording *recording, struct run_file *file, struct error *error)
{
    const char *path = file->storage.path;
    struct file_header header = {0};
    size_t size = storage_read(&file->storage, 0, &header, sizeof header);
    /* After the header: a file grows before its committed size does. */
    file->size = size_now(file);
    uint64_t committed, allocated;
    if (is_newer(&header))
        return error_set(error,
                         "%s has format version %" PRIu32 ", and this libtrace reads up to version %d; use a "
                         "newer libtrace",
                         path, header.version, FORMAT_VERSION);
    file->run_id = header.run_id;
    file->has_header = header.checksum == header_checksum(&header, header.version);
    if (size == 0)
        recording_add_damage(recording, "%s is empty", path);
    else if (size < sizeof header)
        recording_add_damage(recording, "%s is cut short at byte %zu, within its header", path, size);
    else if (!file->has_header || header.version == 0 || !guarded_unpack(header.committed, &committed) ||
             !guarded_unpack(header.allocated, &allocated))
        recording_add_damage(recording, "%s: the header at offset 0 is damaged", path);
    else if (file->size < committed)
        recording_add_damage(recording, "%s is cut short at byte %" PRIu64 " of %" PRIu64, path, file->size,
                             committed);
    return true;
}

/* The lock is given back at once, and the writer took its own before the file had anything in it. */
static bool is_locked(int descriptor)
{
    if (flock(descriptor, LOCK_SH | LOCK_NB) != 0)
        return errno == EWOULDBLOCK;
    flock(descriptor, LOCK_UN);
    return false;
}

static bool guest_is_running(const struct run_file *file, uint64_t chunk_offset)
{
    struct flock lock = {.l_type = F_RDLCK, .l_whence = SEEK_SET, .l_start = (off_t)chunk_offset, .l_len = 1};
    return fcntl(storage_descriptor(&file->storage), F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

static bool unpack_state(const struct image_status *status, struct image_state *state)
{
    const guarded_word *words = &status->buffer_count;
    uint64_t values[sizeof *state / sizeof(uint64_t)];
    _Static_assert(offsetof(struct image_status, reserved) - offsetof(struct image_status, buffer_count) ==
                       sizeof values,
                   "struct image_state mirrors the words of struct image_status");
    bool intact = true;
    for (size_t index = 0; index < G_N_ELEMENTS(values); index++) {
        if (!guarded_unpack(words[index], &values[index])) {
            values[index] = 0;
            intact = false;
        }
    }
    memcpy(state, values, sizeof values);
    return intact;
}

void run_file_read_state(struct run_image *image)
{
    for (int attempt = 0; image->status_offset && attempt < TORN_READ_ATTEMPTS; attempt++) {
        struct image_status status = {0};
        storage_read(&image->file->storage, image->status_offset, &status, sizeof status);
        if (unpack_state(&status, &image->state))
            return;
    }
    if (image->status_offset)
        image_add_damage(image, "the process's status at offset %" PRIu64 " is damaged",
                         image->status_offset);
}

static struct run_image *add_image(struct run *run, struct run_file *file, uint64_t id)
{
    struct run_image *image = g_new(struct run_image, 1);
    *image = (struct run_image){
        .image = {.recording = run->source.recording,
                  .process = NO_PROCESS,
                  .path = file->storage.path,
                  .regions = g_array_new(false, false, sizeof(struct region))},
        .run = run,
        .file = file,
        .id = id,
        .cut_ticks = UINT64_MAX,
        .chunks = g_array_new(false, false, sizeof(struct chunk)),
        .definitions = g_array_new(false, false, sizeof(struct block)),
        .blocks = g_array_new(false, false, sizeof(struct block)),
        .all_blocks = g_array_new(false, false, sizeof(struct block)),
        .marks = g_array_new(false, false, sizeof(struct image_mark)),
    };
    g_ptr_array_add(file->images, image);
    return image;
}

static void read_identity(struct run_image *image, const struct chunk *chunk)
{
    struct run_file *file = image->file;
    struct image_identity identity = {0};
    storage_read(&file->storage, chunk_body(chunk), &identity, sizeof identity);
    if (chunk_body_size(chunk) < sizeof(struct image_status))
        return;
    image->status_offset = chunk_body(chunk);
    if (leading_checksum_holds(&identity, sizeof identity))
        image->image.identity = identity;
    bool is_creator = image == g_ptr_array_index(file->images, 0);
    image->is_running = is_creator ? file->is_locked : guest_is_running(file, chunk->position);
}

/* Images that appear after the first scan are later than the moment that is being read. */
static void scan(struct run *run, struct run_file *file)
{
    g_autoptr(GArray) chunks = g_array_new(false, false, sizeof(struct chunk));
    uint64_t start = file->scanned_to;
    struct chunk_gaps gaps = chunk_scan(&file->storage, start, file->size, chunks);
    file->scanned_to = gaps.first;
    file->first_unreadable = gaps.first_unreadable;
    struct number_map numbers = {0};
    for (unsigned index = 0; index < file->images->len; index++) {
        struct run_image *image = g_ptr_array_index(file->images, index);
        number_map_put(&numbers, image->id, index + 1);
        while (image->chunks->len > 0 &&
               g_array_index(image->chunks, struct chunk, image->chunks->len - 1).position >= start)
            g_array_set_size(image->chunks, image->chunks->len - 1);
    }
    for (unsigned index = 0; index < chunks->len; index++) {
        const struct chunk *chunk = &g_array_index(chunks, struct chunk, index);
        if (chunk->header.kind == CHUNK_SNAPSHOT) {
            file->snapshot_ticks = chunk->header.image_id;
            continue;
        }
        uint32_t number = number_map_get(&numbers, chunk->header.image_id);
        if (!number && !run)
            continue;
        struct run_image *image = number ? g_ptr_array_index(file->images, number - 1)
                                         : add_image(run, file, chunk->header.image_id);
        if (!number)
            number_map_put(&numbers, image->id, file->images->len);
        if (chunk->header.kind == CHUNK_IMAGE && run && !image->status_offset)
            read_identity(image, chunk);
        g_array_append_vals(image->chunks, chunk, 1);
    }
    number_map_deinit(&numbers);
}

void run_file_rescan(struct run_file *file)
{
    file->size = size_now(file);
    scan(NULL, file);
}

static bool describe_packed(struct region *region, const struct storage *storage)
{
    uint64_t value_count = 0;
    region->packed_size = region->size;
    storage_read(storage, region->offset, &value_count, sizeof value_count);
    region->size = value_count * sizeof value_count;
    return region->packed_size >= sizeof value_count && value_count <= MOST_PACKED_VALUES;
}

/* A process that is killed while it packs a region leaves it both ways. */
static void add_region(GArray *regions, struct number_map *indexes, const struct region *region)
{
    uint32_t known = number_map_get(indexes, region->number);
    if (known && region->packed_size)
        g_array_index(regions, struct region, known - 1) = *region;
    else
        number_map_put(indexes, region->number, g_array_append_vals(regions, region, 1)->len);
}

void run_file_index_regions(struct run_image *image)
{
    struct number_map indexes = {0};
    g_array_set_size(image->image.regions, 0);
    for (unsigned index = 0; index < image->chunks->len; index++) {
        const struct chunk *chunk = &g_array_index(image->chunks, struct chunk, index);
        const struct region_header *header = &chunk->region;
        bool is_packed = chunk->header.kind == CHUNK_PACKED_REGION;
        if ((chunk->header.kind != CHUNK_REGION && !is_packed) || chunk_body_size(chunk) < sizeof *header ||
            !leading_checksum_holds(header, offsetof(struct region_header, contents)) ||
            chunk->position + chunk->header.size > image->file->size)
            continue;
        struct region region = {
            .number = chunk->header.number,
            .kind = header->kind,
            .labels = {header->labels[0], header->labels[1]},
            .offset = chunk_body(chunk) + sizeof *header,
            .size = chunk_body_size(chunk) - sizeof *header,
        };
        if (!is_packed || describe_packed(&region, &image->file->storage))
            add_region(image->image.regions, &indexes, &region);
    }
    number_map_deinit(&indexes);
}

static void check_name(struct recording *recording, struct run_file *file)
{
    g_autofree char *name = g_path_get_basename(file->storage.path);
    char *end = name + strspn(name, "0123456789");
    uint64_t id = end > name && *end == '-' ? g_ascii_strtoull(end + 1, &end, 16) : 0;
    if (id == 0 || strcmp(end, IMAGE_FILE_SUFFIX) != 0 || file->images->len == 0)
        return;
    file->is_misnamed = ((struct run_image *)g_ptr_array_index(file->images, 0))->id != id;
    if (file->is_misnamed)
        recording_add_damage(recording, "%s does not hold the process that its name says",
                             file->storage.path);
}

bool run_file_open(struct run *run, const char *path, struct error *error)
{
    struct recording *recording = run->source.recording;
    struct run_file *file = g_new0(struct run_file, 1);
    file->storage.path = interned_add_string(&recording->interned, path, strlen(path));
    file->scanned_to = sizeof(struct file_header);
    file->images = g_ptr_array_new();
    g_ptr_array_add(run->files, file);

    int descriptor = storage_descriptor(&file->storage);
    if (descriptor < 0 && errno == EACCES && run->files->len == 1)
        return error_set(error, "%s: permission denied; only a recording's owner can read it", path);
    /* The ring's budget has deleted it since it was listed. */
    if (descriptor < 0 && errno == ENOENT && !g_file_test(path, G_FILE_TEST_IS_SYMLINK))
        return true;
    if (descriptor < 0) {
        recording_add_damage(recording, "%s: %s", path, g_strerror(errno));
        return true;
    }
    file->is_locked = is_locked(descriptor);
    if (!read_header(recording, file, error))
        return false;
    scan(run, file);
    check_name(recording, file);
    if (file->images->len == 0 && file->size >= sizeof(struct file_header))
        recording_add_damage(recording, "%s holds no process", path);
    return true;
}

void run_file_free(void *pointer)
{
    struct run_file *file = pointer;
    storage_deinit(&file->storage);
    g_ptr_array_unref(file->images);
    g_free(file);
}

bool run_file_is_running(const struct run_image *image)
{
    const struct run_file *file = image->file;
    if (!image->is_running)
        return false;
    return image == g_ptr_array_index(file->images, 0)
               ? is_locked(storage_descriptor(&file->storage))
               : guest_is_running(file, image->status_offset - sizeof(struct chunk_header));
}

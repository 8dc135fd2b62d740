#include "decoder/read/store/counters.h"

#include <inttypes.h>

#include "decoder/base/out_of_memory.h"
#include "decoder/read/store/corrections.h"
#include "decoder/read/store/run_file.h"
#include "recorder/base/checksum.h"
#include "recorder/base/guarded_word.h"
#include "recorder/base/packed_values.h"

enum { REREAD_ATTEMPTS = 200, REREAD_PAUSE_US = 5000 };

static uint64_t *read_checked(const struct run_image *image, const struct region *region, bool *is_checked)
{
    const struct storage *storage = &image->file->storage;
    uint64_t word = 0, contents, size = region->packed_size ?: region->size;
    storage_read(storage, region->offset - sizeof word, &word, sizeof word);
    uint64_t *stored = g_try_malloc(size + 1);
    if (!stored && size <= image->file->size)
        out_of_memory();
    bool is_intact = stored && storage_read(storage, region->offset, stored, size) == size &&
                     guarded_unpack(word, &contents);
    *is_checked = is_intact && (region->packed_size || (contents != 0 && !image->is_running));
    if (is_intact && (!*is_checked || (uint32_t)contents == checksum_bytes(CHECKSUM_SEED, stored, size)))
        return stored;
    g_free(stored);
    return NULL;
}

static uint64_t *read_packed(const struct run_image *image, const struct region *region, bool *is_checked)
{
    g_autofree uint64_t *stored = read_checked(image, region, is_checked);
    g_autofree uint64_t *values = stored ? g_malloc0(region->size + 1) : NULL;
    if (!stored || !packed_values_add(values, region->size / sizeof *values, (const uint8_t *)(stored + 1),
                                      region->packed_size - sizeof *stored))
        return NULL;
    return g_steal_pointer(&values);
}

/* The image has ended since it was indexed, and what was read of the region may be a hole. */
static bool was_packed_since(const struct run_image *image, const struct region *region)
{
    struct chunk_header chunk = {0};
    storage_read(&image->file->storage, region->offset - sizeof(struct region_header) - sizeof chunk, &chunk,
                 sizeof chunk);
    return chunk.magic != CHUNK_MAGIC;
}

static uint64_t *read_packed_since(const struct run_image *image, const struct region *region,
                                   bool *is_checked)
{
    run_file_rescan(image->file);
    struct run_image now = *image;
    g_autoptr(GArray) regions = now.image.regions = g_array_new(FALSE, FALSE, sizeof(struct region));
    run_file_index_regions(&now);
    for (guint i = 0; i < regions->len; i++) {
        const struct region *packed = &g_array_index(regions, struct region, i);
        if (packed->number == region->number && packed->packed_size && packed->size == region->size)
            return read_packed(image, packed, is_checked);
    }
    return NULL;
}

uint64_t *counters_read_stored(const struct run_image *image, const struct region *region, bool *is_checked)
{
    uint64_t *counters = region->packed_size ? read_packed(image, region, is_checked)
                                             : read_checked(image, region, is_checked);
    if (!region->packed_size && image->is_running && was_packed_since(image, region)) {
        g_free(counters);
        counters = read_packed_since(image, region, is_checked);
    }
    if (!counters)
        image_add_damage(image, "the counters at offset %" PRIu64 " are damaged, and are left out",
                         region->offset);
    return counters;
}

/* False while the target is changing them. */
static bool add_inside_corrections(const struct run_image *image, const struct region *region,
                                   uint64_t *values)
{
    const GArray *regions = image->image.regions;
    bool is_consistent = true, is_checked;
    for (unsigned index = 0; index < regions->len; index++) {
        const struct region *other = &g_array_index(regions, struct region, index);
        if (other->kind != REGION_CORRECTIONS || other->labels[0] != region->number ||
            other->size != region->size + sizeof *values)
            continue;
        g_autofree uint64_t *stored = counters_read_stored(image, other, &is_checked);
        is_consistent = stored && stored[0] != CORRECTIONS_CHANGING;
        if (is_consistent && stored[0] == control_resets_of(image->state.control)) {
            for (size_t at = 0; at < region->size / sizeof *values; at++)
                values[at] += stored[at + 1];
        }
        break;
    }
    return is_consistent;
}

static uint64_t *read_corrected(struct run_image *image, const struct region *region, bool *is_consistent)
{
    bool is_checked;
    uint64_t control = image->state.control, *values = counters_read_stored(image, region, &is_checked);
    *is_consistent = true;
    if (!values)
        return values;
    if (control_state_of(control) != CONTROL_RECORDING)
        memset(values, 0, region->size);
    *is_consistent = corrections_load(image) && add_inside_corrections(image, region, values);
    corrections_apply(image->corrections, control, region, values);
    return values;
}

/* Whether `control` has left a running image alone since its state was read. If not, catches up. */
static bool state_still_holds(struct run_image *image)
{
    struct image_state before = image->state;
    run_file_read_state(image);
    if (image->state.control == before.control && image->state.corrections == before.corrections)
        return true;
    run_file_rescan(image->file);
    run_file_index_regions(image);
    return false;
}

uint64_t *image_read_counters(const struct image *public, const struct region *given)
{
    /* Counters are read later than the rest, so they go by the control word as it is now. */
    struct run_image *image = run_image_of(public);
    struct image_state at_opening = image->state;
    GArray *regions = image->image.regions;
    image->image.regions = g_array_copy(regions);
    uint64_t *values = NULL;
    bool is_consistent = false;
    for (int attempt = 0; !is_consistent && attempt < (image->is_running ? REREAD_ATTEMPTS : 1); attempt++) {
        g_usleep(attempt > 1 ? REREAD_PAUSE_US : 0);
        g_free(values);
        values = read_corrected(image, given, &is_consistent);
        is_consistent = (!image->is_running || state_still_holds(image)) && is_consistent;
    }
    g_array_unref(image->image.regions);
    image->image.regions = regions;
    image->state = at_opening;
    if (is_consistent)
        return values;
    image_add_damage(image, "what `control` did to its counters is not known, so they are left out");
    g_free(values);
    return NULL;
}

void counters_check_corrections(struct run_image *image)
{
    if (image->is_running || corrections_load(image))
        return;
    g_autofree char *path = corrections_path(image);
    image_add_damage(image, "%s is missing or damaged", path);
}

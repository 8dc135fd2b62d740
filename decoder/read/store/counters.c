#include "decoder/read/store/counters.h"

#include <inttypes.h>

#include "decoder/base/out_of_memory.h"
#include "decoder/read/store/corrections.h"
#include "decoder/read/store/run_file.h"
#include "recorder/base/checksum.h"
#include "recorder/base/guarded_word.h"

enum { REREAD_ATTEMPTS = 200, REREAD_PAUSE_US = 5000 };

uint64_t *counters_read_stored(const struct run_image *image, const struct region *region, bool *is_checked)
{
    const struct storage *storage = &image->file->storage;
    uint64_t word = 0, contents;
    storage_read(storage, region->offset - sizeof word, &word, sizeof word);
    uint64_t *counters = g_try_malloc(region->size + 1);
    if (!counters && region->size <= image->file->size)
        out_of_memory();
    bool is_intact = counters &&
                     storage_read(storage, region->offset, counters, region->size) == region->size &&
                     guarded_unpack(word, &contents);
    *is_checked = is_intact && contents != 0 && !image->is_running;
    if (is_intact &&
        (!*is_checked || (uint32_t)contents == checksum_bytes(CHECKSUM_SEED, counters, region->size)))
        return counters;
    image_add_damage(image, "the counters at offset %" PRIu64 " are damaged, and are left out",
                     region->offset);
    g_free(counters);
    return NULL;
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

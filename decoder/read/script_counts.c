#include "decoder/read/script_counts.h"

#include "decoder/read/native/script_decode.h"

struct gathering {
    GPtrArray *functions;
    GHashTable *by_place; /* "source\nline\nfirst line\nline count" -> struct script_function_counts * */
};

static void free_function(void *element)
{
    struct script_function_counts *function = element;
    g_array_unref(function->lines);
    g_free(function);
}

static const char *keep_text(const struct image *image, char *text)
{
    const char *kept = places_add_string(&image->recording->places, text, strlen(text));
    g_free(text);
    return kept;
}

static struct script_function_counts *function_for(struct gathering *gathering, const struct image *image,
                                                   const struct stored_lines *lines)
{
    const struct stored_function *stored = image_script_function(image, lines->function);
    if (!stored->file)
        return NULL;
    const char *source = stored->directory && g_path_is_absolute(stored->directory)
                             ? keep_text(image, g_canonicalize_filename(stored->file, stored->directory))
                             : stored->file;
    char *place = g_strdup_printf("%s\n%u\n%u\n%u", source, stored->line, (unsigned)lines->first_line,
                                  (unsigned)lines->line_count);
    struct script_function_counts *function = g_hash_table_lookup(gathering->by_place, place);
    if (function) {
        g_free(place);
        return function;
    }
    function = g_new(struct script_function_counts, 1);
    *function = (struct script_function_counts){
        .file = stored->file,
        .source = source,
        .name = stored->name ?: keep_text(image, g_strdup_printf("function at line %u", stored->line)),
        .line = stored->line,
        .lines = g_array_new(false, false, sizeof(struct script_line)),
    };
    g_hash_table_insert(gathering->by_place, place, function);
    g_ptr_array_add(gathering->functions, function);
    return function;
}

/* A line that ran is listed even if the bitmap lacks it. */
static void add_counts(struct script_function_counts *function, const struct stored_lines *lines,
                       const uint64_t *counters)
{
    size_t bitmap_size;
    const uint8_t *bitmap = g_bytes_get_data(lines->bitmap, &bitmap_size);
    GArray *known = function->lines;
    function->calls += counters[0];
    for (uint32_t i = 0, at = 0; i < lines->line_count; i++) {
        struct script_line line = {(uint32_t)lines->first_line + i, counters[1 + i]};
        if (!line.count && !(i / 8 < bitmap_size && bitmap[i / 8] >> i % 8 & 1))
            continue;
        while (at < known->len && g_array_index(known, struct script_line, at).line < line.line)
            at++;
        if (at < known->len && g_array_index(known, struct script_line, at).line == line.line)
            g_array_index(known, struct script_line, at).count += line.count;
        else
            g_array_insert_val(known, at, line);
    }
}

static void add_region(struct gathering *gathering, const struct image *image, const struct region *region)
{
    const GArray *all = image_scripts(image)->lines;
    g_autofree uint64_t *counters = all ? image_read_counters(image, region) : NULL;
    uint64_t size = region->size / sizeof *counters;
    for (unsigned i = 0; counters && i < all->len; i++) {
        const struct stored_lines *lines = &g_array_index(all, struct stored_lines, i);
        if (lines->region != region->labels[0])
            continue;
        bool fits = lines->counter < size && lines->line_count < size - lines->counter &&
                    lines->first_line <= UINT32_MAX - lines->line_count;
        struct script_function_counts *function = fits ? function_for(gathering, image, lines) : NULL;
        if (function)
            add_counts(function, lines, counters + lines->counter);
        else
            recording_add_damage(image->recording, "%s: the counts of a script's function cannot be placed",
                                 image->path);
    }
}

GPtrArray *script_counts_read(struct recording *recording)
{
    struct gathering gathering = {g_ptr_array_new_with_free_func(free_function),
                                  g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    g_autoptr(GPtrArray) images = recording_images(recording);
    for (unsigned i = 0; i < images->len; i++) {
        const struct image *image = images->pdata[i];
        for (unsigned j = 0; j < image->regions->len; j++) {
            struct region region = g_array_index(image->regions, struct region, j);
            if (region.kind == REGION_SCRIPT_COUNTERS)
                add_region(&gathering, image, &region);
        }
    }
    g_hash_table_unref(gathering.by_place);
    return gathering.functions;
}

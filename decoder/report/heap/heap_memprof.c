#include "decoder/report/heap/heap_memprof.h"

#include <inttypes.h>
#include <stdio.h>

#include "decoder/analysis/heap/heap_frames.h"
#include "decoder/base/text.h"

enum section { ALLOCATIONS, REALLOCATIONS, DEALLOCATIONS, SUMMARY, SECTION_COUNT };

struct tally {
    double events, gained, released;
    GHashTable *overrides; /* a set of labels */
};

struct entry {
    char *label;
    struct tally tallies[SECTION_COUNT]; /* in the summary: allocations, live bytes, frees */
};

struct memprof {
    const struct heap_profile *profile;
    GHashTable *entries;         /* by label */
    struct entry **of_locations; /* NULL until needed */
};

static char *source_label(const struct frame *frame)
{
    const char *file = frame->file ? frame->file : "?";
    return g_strdup_printf("%s%s:%u", file[0] == '@' || file[0] == '=' ? "" : "@", file, frame->line);
}

static char *label_of(const struct frame *frame)
{
    g_autofree char *source = source_label(frame);
    switch (frame->kind) {
    case LOCATION_INTERNAL:
        return g_strdup("INTERNAL");
    case LOCATION_SCRIPT:
        return g_steal_pointer(&source);
    case LOCATION_TRACE:
        return frame->file ? g_strdup_printf("TRACE [%u] started at %s", frame->trace, source)
                           : g_strdup_printf("TRACE [%u]", frame->trace);
    default:
        if (frame->line)
            return g_strdup_printf("%s at %s", frame->function, source);
        return frame->is_named && frame->address
                   ? g_strdup_printf("%s:%#" PRIx64, frame->function, frame->address)
                   : g_strdup(frame->function);
    }
}

static void entry_free(void *pointer)
{
    struct entry *entry = pointer;
    for (size_t section = 0; section < SECTION_COUNT; section++)
        g_clear_pointer(&entry->tallies[section].overrides, g_hash_table_unref);
    g_free(entry->label);
    g_free(entry);
}

static struct entry *entry_of(struct memprof *memprof, uint32_t stack)
{
    struct entry **known =
        &memprof->of_locations[interned_stack(&memprof->profile->recording->interned, stack).location];
    if (*known)
        return *known;
    g_autofree char *raw = label_of(frame_walk_frame(memprof->profile, (struct frame_walk){stack, 0}));
    g_autofree char *label = text_printable(raw);
    *known = g_hash_table_lookup(memprof->entries, label);
    if (!*known) {
        *known = g_new0(struct entry, 1);
        (*known)->label = g_steal_pointer(&label);
        g_hash_table_insert(memprof->entries, (*known)->label, *known);
    }
    return *known;
}

static void add_site(struct memprof *memprof, const struct heap_site *site)
{
    struct tally *tallies = entry_of(memprof, site->stack)->tallies;
    const struct heap_cost *cost = &site->cost;
    tallies[ALLOCATIONS].events += cost->allocations - cost->reallocations;
    tallies[ALLOCATIONS].gained += cost->bytes - cost->reallocated_bytes;
    tallies[REALLOCATIONS].events += cost->reallocations;
    tallies[REALLOCATIONS].gained += cost->reallocated_bytes;
    if (site->is_suppressed)
        return;
    tallies[SUMMARY].events += cost->allocations;
    tallies[SUMMARY].gained += cost->live_bytes;
    tallies[SUMMARY].released += cost->allocations - cost->live_blocks;
}

static void add_release(struct memprof *memprof, const struct heap_release *release)
{
    struct tally *tally =
        &entry_of(memprof, release->stack)->tallies[release->is_reallocation ? REALLOCATIONS : DEALLOCATIONS];
    tally->events += release->is_reallocation ? 0 : release->count;
    tally->released += release->bytes;
    if (release->site == NO_SITE)
        return;
    if (!tally->overrides)
        tally->overrides = g_hash_table_new(NULL, NULL);
    g_hash_table_add(tally->overrides,
                     entry_of(memprof, heap_profile_site(memprof->profile, release->site)->stack)->label);
}

static double rank_of(const struct entry *entry, enum section section)
{
    return section == SUMMARY ? entry->tallies[section].gained : entry->tallies[section].events;
}

static int compare_entries(gconstpointer a, gconstpointer b, gpointer section)
{
    double difference = rank_of(b, GPOINTER_TO_INT(section)) - rank_of(a, GPOINTER_TO_INT(section));
    if (difference != 0)
        return difference > 0 ? 1 : -1;
    return strcmp(((const struct entry *)a)->label, ((const struct entry *)b)->label);
}

static void print_entry(const struct entry *entry, enum section section)
{
    const struct tally *tally = &entry->tallies[section];
    if (section == SUMMARY) {
        printf("%s holds %.0fB: %.0f allocs, %.0f frees\n", entry->label, tally->gained, tally->events,
               tally->released);
        return;
    }
    printf("%s: %.0f events\t+%.0fB\t-%.0fB\n", entry->label, tally->events, tally->gained, tally->released);
    if (!tally->overrides)
        return;
    printf("\tOverrides:\n");
    g_autoptr(GList) labels = g_list_sort(g_hash_table_get_keys(tally->overrides), (GCompareFunc)strcmp);
    for (const GList *label = labels; label; label = label->next)
        printf("\t\t%s\n", (const char *)label->data);
    printf("\n");
}

static void print_section(const struct memprof *memprof, enum section section, size_t limit)
{
    static const char *const titles[] = {"ALLOCATIONS", "REALLOCATIONS", "DEALLOCATIONS", "HEAP SUMMARY:"};
    printf("%s\n", titles[section]);
    g_autoptr(GList) entries = g_list_sort_with_data(g_hash_table_get_values(memprof->entries),
                                                     compare_entries, GINT_TO_POINTER(section));
    for (const GList *item = entries; item && limit > 0 && rank_of(item->data, section) >= 0.5;
         item = item->next, limit--)
        print_entry(item->data, section);
    printf("\n");
}

static void prepare_frames(const struct heap_profile *profile)
{
    g_autoptr(GArray) stacks = g_array_new(false, false, sizeof(uint32_t));
    for (guint index = 0; index < profile->sites->len; index++)
        g_array_append_val(stacks, heap_profile_site(profile, index)->stack);
    for (guint index = 0; index < profile->releases->len; index++)
        g_array_append_val(stacks, g_array_index(profile->releases, struct heap_release, index).stack);
    heap_frames_prepare(profile, (uint32_t *)stacks->data, stacks->len, false);
}

void heap_print_memprof(const struct heap_profile *profile, size_t limit)
{
    struct memprof memprof = {
        .profile = profile,
        .entries = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, entry_free),
        .of_locations = g_new0(struct entry *, profile->recording->interned.locations->len),
    };
    prepare_frames(profile);
    for (guint index = 0; index < profile->sites->len; index++)
        add_site(&memprof, heap_profile_site(profile, index));
    for (guint index = 0; index < profile->releases->len; index++)
        add_release(&memprof, &g_array_index(profile->releases, struct heap_release, index));
    for (enum section section = 0; section < SECTION_COUNT; section++)
        print_section(&memprof, section, limit);
    g_hash_table_unref(memprof.entries);
    g_free(memprof.of_locations);
}

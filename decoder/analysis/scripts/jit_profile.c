#include "decoder/analysis/scripts/jit_profile.h"

#include "decoder/base/compare.h"

static char *key_of(struct trace_position position, const char *reason)
{
    return g_strdup_printf("%s\n%u\n%s", position.file ?: "", position.line, reason);
}

static int compare_sites(const void *first, const void *second)
{
    const struct jit_abort_site *a = first, *b = second;
    return COMPARE(b->aborts, a->aborts);
}

/* Goes back through time, so `compiled` holds the starts of the traces that came later. */
static void add_abort(struct jit_profile *profile, GHashTable *sites, GHashTable *compiled,
                      const struct trace_event *event)
{
    char *key = key_of(event->abort, event->abort_reason);
    unsigned number = GPOINTER_TO_UINT(g_hash_table_lookup(sites, key));
    if (!number) {
        g_autofree char *start = key_of(event->start, "");
        struct jit_abort_site site = {.position = event->abort,
                                      .reason = event->abort_reason,
                                      .start = event->start,
                                      .compiled_later = g_hash_table_contains(compiled, start)};
        number = g_array_append_val(profile->sites, site)->len;
    }
    g_hash_table_insert(sites, key, GUINT_TO_POINTER(number));
    g_array_index(profile->sites, struct jit_abort_site, number - 1).aborts++;
}

struct jit_profile *jit_profile_new(struct recording *recording)
{
    struct jit_profile *profile = g_new(struct jit_profile, 1);
    *profile = (struct jit_profile){.recording = recording,
                                    .events = traces_read(recording),
                                    .sites = g_array_new(false, false, sizeof(struct jit_abort_site))};
    g_autoptr(GHashTable) sites = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) compiled = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (unsigned i = profile->events->len; i-- > 0;) {
        const struct trace_event *event = &g_array_index(profile->events, struct trace_event, i);
        if (event->ending == TRACE_ENDED_FLUSH) {
            profile->flushes++;
        } else if (event->ending == TRACE_ENDED_COMPILED) {
            profile->compiled++;
            g_hash_table_add(compiled, key_of(event->start, ""));
        } else {
            profile->aborted++;
            add_abort(profile, sites, compiled, event);
        }
    }
    g_array_sort(profile->sites, compare_sites);
    return profile;
}

void jit_profile_free(struct jit_profile *profile)
{
    g_array_unref(profile->events);
    g_array_unref(profile->sites);
    g_free(profile);
}

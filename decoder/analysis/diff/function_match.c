#include "decoder/analysis/diff/function_match.h"

#include "decoder/symbols/names.h"

enum { WHOLE_PATH = -1 };

static const struct rule {
    int path_parts; /* how many are compared, from the end */
    bool shortens_name;
} rules[] = {{WHOLE_PATH, false}, {3, false}, {2, false}, {1, false},
             {WHOLE_PATH, true},  {1, true},  {0, false}};

/* The unmatched functions that one rule cannot tell apart. */
struct candidates {
    GArray *old, *new;
};

static void candidates_free(void *pointer)
{
    struct candidates *candidates = pointer;
    g_array_unref(candidates->old);
    g_array_unref(candidates->new);
    g_free(candidates);
}

static const char *path_tail(const char *path, int parts)
{
    const char *tail = path + strlen(path);
    while (parts != 0 && tail > path)
        parts -= *--tail == '/';
    return tail + (*tail == '/');
}

static struct candidates *candidates_for(GHashTable *table, const struct function_identity *function,
                                         const struct rule *rule)
{
    g_autofree char *name = rule->shortens_name ? name_shorten(function->name) : g_strdup(function->name);
    char *key =
        g_strconcat(name, "\n", path_tail(function->file ? function->file : "", rule->path_parts), NULL);
    struct candidates *candidates = g_hash_table_lookup(table, key);
    if (candidates) {
        g_free(key);
        return candidates;
    }
    candidates = g_new(struct candidates, 1);
    *candidates = (struct candidates){g_array_new(FALSE, FALSE, sizeof(uint32_t)),
                                      g_array_new(FALSE, FALSE, sizeof(uint32_t))};
    g_hash_table_insert(table, key, candidates);
    return candidates;
}

static void pair_up(GHashTable *table, bool is_exact, uint32_t *matches, bool *is_taken)
{
    GHashTableIter iterator;
    const struct candidates *candidates;
    g_hash_table_iter_init(&iterator, table);
    while (g_hash_table_iter_next(&iterator, NULL, (void **)&candidates)) {
        const GArray *old = candidates->old, *new = candidates->new;
        if (!is_exact && (old->len > 1 || new->len > 1))
            continue;
        for (size_t i = 0; i < MIN(old->len, new->len); i++) {
            matches[g_array_index(new, uint32_t, i)] = g_array_index(old, uint32_t, i);
            is_taken[g_array_index(old, uint32_t, i)] = true;
        }
    }
}

uint32_t *functions_match(const struct function_identity *old, size_t old_count,
                          const struct function_identity *new, size_t new_count)
{
    uint32_t *matches = g_new(uint32_t, new_count + 1);
    g_autofree bool *is_taken = g_new0(bool, old_count + 1);
    for (size_t i = 0; i < new_count; i++)
        matches[i] = NO_MATCH;
    for (const struct rule *rule = rules; rule < rules + G_N_ELEMENTS(rules); rule++) {
        g_autoptr(GHashTable) table = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, candidates_free);
        for (uint32_t i = 0; i < old_count; i++) {
            if (!is_taken[i])
                g_array_append_val(candidates_for(table, &old[i], rule)->old, i);
        }
        for (uint32_t i = 0; i < new_count; i++) {
            if (matches[i] == NO_MATCH)
                g_array_append_val(candidates_for(table, &new[i], rule)->new, i);
        }
        pair_up(table, rule == rules, matches, is_taken);
    }
    return matches;
}

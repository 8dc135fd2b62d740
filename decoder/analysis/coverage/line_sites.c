#include "decoder/analysis/coverage/line_sites.h"

#include "decoder/base/compare.h"

struct adding {
    enum line_rule rule;
    bool adds_duplicates;
    bool has_call; /* somewhere on the line; without one it cannot suspend */
};

static int compare_lines(const struct site *a, const struct site *b)
{
    return COMPARE((uintptr_t)a->file, (uintptr_t)b->file) ?: COMPARE(a->line, b->line);
}

static int compare_copies(const struct site *a, const struct site *b)
{
    return compare_lines(a, b) ?: COMPARE(a->copy, b->copy);
}

static int compare_columns(const struct site *a, const struct site *b)
{
    return compare_copies(a, b) ?: COMPARE(a->kind, b->kind) ?: COMPARE(a->column, b->column);
}

static int compare_parts(const struct site *a, const struct site *b)
{
    return compare_columns(a, b) ?: COMPARE(a->coroutine_part, b->coroutine_part);
}

static int compare_sites(const void *left, const void *right)
{
    const struct site *a = left, *b = right;
    return compare_parts(a, b) ?: COMPARE(a->address, b->address);
}

/* How many sites, from the first on, are equal to it. */
static size_t group_size(const struct site *sites, size_t count,
                         int (*compare)(const struct site *, const struct site *))
{
    size_t size = 1;
    while (size < count && compare(sites, &sites[size]) == 0)
        size++;
    return size;
}

static uint64_t count_part(struct adding adding, const struct site *sites, size_t count)
{
    uint64_t sum = 0, most = 0;
    for (size_t i = 0; i < count; i++) {
        sum += sites[i].runs.count;
        most = MAX(most, sites[i].runs.count);
    }
    /* Some code of a co_await runs both on suspending and on resuming. Its start runs once. */
    if (sites->coroutine_part && adding.has_call)
        return sites->runs.count;
    return adding.adds_duplicates ? sum : most;
}

static uint64_t count_statement(struct adding adding, const struct site *sites, size_t count)
{
    uint64_t sum = 0;
    for (size_t i = 0, size; i < count; i += size) {
        size = group_size(&sites[i], count - i, compare_parts);
        sum += count_part(adding, &sites[i], size);
    }
    return sum;
}

/* `sites` are those of one line in one copy of a function: by kind, then from left to right. */
static uint64_t count_copy(struct adding adding, const struct site *sites, size_t count)
{
    uint64_t most = 0;
    for (size_t i = 0, size; i < count && sites[i].kind == sites->kind && sites->kind != SITE_REST;
         i += size) {
        size = group_size(&sites[i], count - i, compare_columns);
        most = MAX(most, count_statement(adding, &sites[i], size));
        if (adding.rule == LINE_RULE_FIRST)
            break;
    }
    return most;
}

static bool puts_zero_in_doubt(struct adding adding, const struct site *site)
{
    bool may_be_passed_over = site->kind == SITE_REST || (site->coroutine_part && site->kind == SITE_START &&
                                                          adding.rule == LINE_RULE_MAX);
    return !site->runs.is_measured || (may_be_passed_over && site->runs.count > 0);
}

static struct unit_line count_line(struct adding adding, const struct site *sites, size_t count)
{
    struct unit_line line = {.file = sites->file,
                             .sites = sites,
                             .site_count = count,
                             .line = sites->line,
                             .function = COVERAGE_NO_FUNCTION,
                             .runs.is_measured = true};
    for (size_t i = 0; i < count; i++)
        adding.has_call |= sites[i].has_call;
    for (size_t i = 0, size; i < count; i += size) {
        size = group_size(&sites[i], count - i, compare_copies);
        line.runs.count += count_copy(adding, &sites[i], size);
    }
    uint32_t heading = UINT32_MAX;
    for (size_t i = 0; i < count; i++) {
        line.runs.is_measured &= !puts_zero_in_doubt(adding, &sites[i]);
        line.has_start |= sites[i].kind != SITE_REST;
        /* A line that a function shares with one inside it, such as a lambda, belongs to the outer one. */
        if (sites[i].function != COVERAGE_NO_FUNCTION && sites[i].heading < heading) {
            line.function = sites[i].function;
            heading = sites[i].heading;
        }
    }
    return line;
}

GArray *line_sites_add_up(GArray *sites, enum line_rule rule, bool adds_duplicates)
{
    GArray *lines = g_array_new(FALSE, FALSE, sizeof(struct unit_line));
    g_array_sort(sites, compare_sites);
    for (size_t i = 0, size; i < sites->len; i += size) {
        const struct site *first = &g_array_index(sites, struct site, i);
        size = group_size(first, sites->len - i, compare_lines);
        struct unit_line line = count_line((struct adding){rule, adds_duplicates, false}, first, size);
        if (line.has_start || !line.runs.is_measured)
            g_array_append_val(lines, line);
    }
    return lines;
}

#include "decoder/report/export/lcov_layout.h"

#include "decoder/base/compare.h"

/* What lcov 2 sees at one counted line. All the functions that start there are one to it. */
struct slot {
    bool has_function, function_ran;
    bool is_refused; /* its functions need another line */
    uint32_t outer;  /* the slot that its functions moved to, or its own */
};

static const struct coverage_function *function_at(const struct coverage_file *file, size_t index)
{
    return &g_array_index(file->functions, struct coverage_function, index);
}

static const struct coverage_line *line_at(const struct lcov_layout *layout, size_t index)
{
    return &g_array_index(layout->lines, struct coverage_line, index);
}

static int compare_lines(const void *left, const void *right)
{
    const struct coverage_line *a = left, *b = right;
    return COMPARE(a->line, b->line);
}

static uint32_t slot_of(const struct lcov_layout *layout, uint32_t line)
{
    guint index = 0;
    g_array_binary_search(layout->lines, &(struct coverage_line){.line = line}, compare_lines, &index);
    return index;
}

/* A function's own line if that has a count, or else the first of its lines that has. */
static void start_on_counted_lines(struct lcov_layout *layout, const struct coverage_file *file)
{
    for (size_t i = file->lines->len; i-- > 0;) {
        const struct coverage_line *line = line_at(layout, i);
        if (line->function != COVERAGE_NO_FUNCTION && line->line >= function_at(file, line->function)->line)
            layout->starts[line->function] = line->line;
    }
    for (uint32_t i = 0; i < file->functions->len; i++) {
        struct coverage_line own = {
            .line = MAX(function_at(file, i)->line, 1), .function = i, .count = function_at(file, i)->count};
        if (coverage_file_line(file, own.line)) {
            layout->starts[i] = own.line;
        } else if (!layout->starts[i]) {
            layout->starts[i] = own.line;
            size_t count = layout->lines->len;
            if (count > file->lines->len && line_at(layout, count - 1)->line == own.line)
                g_array_index(layout->lines, struct coverage_line, count - 1).count += own.count;
            else
                g_array_append_val(layout->lines, own);
        }
    }
    g_array_sort(layout->lines, compare_lines);
}

/* By the default of c_file_extensions in lcovrc(5). */
static bool is_c_to_lcov(const char *path)
{
    return g_regex_match_simple("\\.(c|h|i|C|H|I|icc|cpp|cc|cxx|hh|hpp|hxx)$", path, G_REGEX_RAW, 0);
}

static bool any_ran(const struct lcov_layout *layout, uint32_t first, uint32_t end)
{
    while (first < end && line_at(layout, first)->count == 0)
        first++;
    return first < end;
}

/* The slot of an earlier function that has one of these lines, or `first`. */
static uint32_t find_outer(const struct lcov_layout *layout, uint32_t first, uint32_t end)
{
    for (uint32_t i = first; i < end; i++) {
        uint32_t owner = line_at(layout, i)->function;
        if (owner != COVERAGE_NO_FUNCTION && layout->starts[owner] < line_at(layout, first)->line)
            return slot_of(layout, layout->starts[owner]);
    }
    return first;
}

/* From the last line, as a function that moves leaves its lines to the one before. Nesting is judged without
 * the counts, so that the tracefiles of different runs can be added up. */
static void judge_slots(const struct lcov_layout *layout, struct slot *slots)
{
    uint32_t end = layout->lines->len;
    for (uint32_t i = layout->lines->len; i-- > 0;) {
        struct slot *slot = &slots[i];
        if (!slot->has_function)
            continue;
        slot->outer = find_outer(layout, i, end);
        if (slot->outer != i) {
            slots[slot->outer].function_ran |= slot->function_ran;
            slot->has_function = false;
        } else if (slot->function_ran != any_ran(layout, i, end)) {
            slot->is_refused = true;
        } else {
            end = i;
        }
    }
}

/* The nearest line on which a function can join others and change nothing for lcov, or 0. */
static uint32_t find_host(const struct lcov_layout *layout, const struct slot *slots, uint32_t from, bool ran)
{
    for (uint32_t distance = 0; distance < layout->lines->len; distance++) {
        const uint32_t sides[] = {from - distance, from + distance};
        for (size_t side = 0; side < G_N_ELEMENTS(sides); side++) {
            uint32_t i = sides[side];
            if (i < layout->lines->len && slots[i].has_function && !slots[i].is_refused &&
                (slots[i].function_ran || !ran))
                return line_at(layout, i)->line;
        }
    }
    return 0;
}

static void move_contradicted(struct lcov_layout *layout, const struct coverage_file *file)
{
    g_autofree struct slot *slots = g_new0(struct slot, layout->lines->len + 1);
    for (size_t i = 0; i < file->functions->len; i++) {
        struct slot *slot = &slots[slot_of(layout, layout->starts[i])];
        slot->has_function = true;
        slot->function_ran |= function_at(file, i)->count > 0;
    }
    judge_slots(layout, slots);
    for (size_t i = 0; i < file->functions->len; i++) {
        uint32_t slot = slot_of(layout, layout->starts[i]);
        while (slots[slot].outer != slot)
            slot = slots[slot].outer;
        layout->starts[i] = find_host(layout, slots, slot, function_at(file, i)->count > 0);
    }
}

void lcov_layout_init(struct lcov_layout *layout, const struct coverage_file *file)
{
    *layout = (struct lcov_layout){g_array_copy(file->lines), g_new0(uint32_t, file->functions->len + 1)};
    start_on_counted_lines(layout, file);
    if (is_c_to_lcov(file->full_path))
        move_contradicted(layout, file);
}

void lcov_layout_deinit(struct lcov_layout *layout)
{
    g_array_unref(layout->lines);
    g_free(layout->starts);
}

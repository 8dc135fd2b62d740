#include "decoder/analysis/coverage/exclusion_markers.h"

#include <inttypes.h>

#include "decoder/analysis/coverage/branch_totals.h"
#include "decoder/analysis/coverage/coverage_narrow.h"
#include "decoder/base/text.h"

enum subject { LINES, BRANCHES, SUBJECT_COUNT };

struct marking {
    struct coverage_file *file;
    struct problems *problems;
    uint32_t line_count;
    bool *is_excluded[SUBJECT_COUNT];   /* by line number */
    GArray *open_ranges[SUBJECT_COUNT]; /* uint32_t: the lines that they start on */
};

struct marker {
    uint32_t line;
    enum subject subject;
    const char *rest; /* of the line, after the marker's word */
};

static void exclude(struct marking *marking, enum subject subject, uint32_t first, uint32_t end)
{
    for (uint32_t line = first; line < end && line <= marking->line_count; line++)
        marking->is_excluded[subject][line] = true;
}

static void note_unpaired(const struct marking *marking, enum subject subject, uint32_t line,
                          const char *found, const char *lacking)
{
    const char *prefix = subject == BRANCHES ? "EXCL_BR_" : "EXCL_";
    problems_add_note(marking->problems, "%s:%" PRIu32 ": %s%s has no %s%s, and leaves nothing out.",
                      marking->file->path, line, prefix, found, prefix, lacking);
}

static void mark_line(struct marking *marking, const struct marker *marker)
{
    exclude(marking, marker->subject, marker->line, marker->line + 1);
}

static void start_range(struct marking *marking, const struct marker *marker)
{
    g_array_append_val(marking->open_ranges[marker->subject], marker->line);
}

/* The line of the stop marker is not in the range. */
static void stop_range(struct marking *marking, const struct marker *marker)
{
    GArray *open = marking->open_ranges[marker->subject];
    if (open->len == 0) {
        note_unpaired(marking, marker->subject, marker->line, "STOP", "START");
        return;
    }
    uint32_t start = g_array_index(open, uint32_t, open->len - 1);
    exclude(marking, marker->subject, start, MAX(marker->line, start + 1));
    g_array_set_size(open, open->len - 1);
}

/* The function that starts last before the marker, with whatever is written inside it. */
static void mark_function(struct marking *marking, const struct marker *marker)
{
    const struct coverage_file *file = marking->file;
    const struct coverage_function *functions = (const struct coverage_function *)file->functions->data;
    uint32_t started = 0, last = 0;
    while (started < file->functions->len && functions[started].line <= marker->line)
        started++;
    for (size_t i = 0; started > 0 && i < file->lines->len; i++) {
        const struct coverage_line *line = &g_array_index(file->lines, struct coverage_line, i);
        if (line->function < started && functions[line->function].line == functions[started - 1].line)
            last = line->line;
    }
    if (last >= marker->line)
        exclude(marking, LINES, functions[started - 1].line, last + 1);
}

static void drop_untaken(struct coverage_line *line)
{
    uint64_t *outcomes = (uint64_t *)line->branches;
    uint32_t kept = 0;
    for (uint32_t i = 0; i < line->branch_count; i++)
        if (outcomes[i] > 0)
            outcomes[kept++] = outcomes[i];
    line->branch_count = kept;
}

/* "...: 1/4" leaves out the outcome that was never taken, while that is exactly one of four. */
static void mark_untaken(struct marking *marking, const struct marker *marker)
{
    const struct coverage_line *line = coverage_file_line(marking->file, marker->line);
    if (!line || line->branch_count == 0)
        return;
    struct branch_total total = branch_total_of_line(line);
    g_autofree char *actual = g_strdup_printf("%zu/%zu", total.all - total.taken, total.all);
    const char *claimed = marker->rest + strspn(marker->rest, ": \t");
    if (g_str_has_prefix(claimed, actual) && !g_ascii_isdigit(claimed[strlen(actual)]))
        drop_untaken((struct coverage_line *)line);
    else
        problems_add_note(marking->problems,
                          "%s:%" PRIu32 ": EXCL_BR_WITHOUT_HIT leaves nothing out, as the line has %s.",
                          marking->file->path, marker->line, actual);
}

/* Those for the branches of exceptions are not here, as no such branch is counted. */
static const struct {
    const char *word;
    enum subject subject;
    void (*apply)(struct marking *marking, const struct marker *marker);
} kinds[] = {
    {"LINE", LINES, mark_line},        {"START", LINES, start_range},
    {"STOP", LINES, stop_range},       {"FUNCTION", LINES, mark_function},
    {"BR_LINE", BRANCHES, mark_line},  {"BR_START", BRANCHES, start_range},
    {"BR_STOP", BRANCHES, stop_range}, {"BR_WITHOUT_HIT", BRANCHES, mark_untaken},
};

static bool follows(const char *text, const char *position, const char *word)
{
    size_t size = strlen(word);
    return (size_t)(position - text) >= size && memcmp(position - size, word, size) == 0;
}

static void read_markers(struct marking *marking, uint32_t number, const char *text)
{
    static const char infix[] = "_EXCL_";
    for (const char *found = text; (found = strstr(found, infix)); found++) {
        if (!follows(text, found, "LCOV") && !follows(text, found, "GCOVR") && !follows(text, found, "GCOV"))
            continue;
        const char *word = found + strlen(infix);
        for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
            if (g_str_has_prefix(word, kinds[i].word))
                kinds[i].apply(marking,
                               &(struct marker){number, kinds[i].subject, word + strlen(kinds[i].word)});
    }
}

static bool is_excluded(const struct marking *marking, enum subject subject, uint32_t line)
{
    return line <= marking->line_count && marking->is_excluded[subject][line];
}

static bool is_kept(const void *marking, uint32_t line)
{
    return !is_excluded(marking, LINES, line);
}

/* Returns how many lines went. */
static size_t apply_to_file(struct coverage_file *file, const GPtrArray *text, struct problems *problems)
{
    struct marking marking = {.file = file, .problems = problems, .line_count = text->len};
    for (enum subject subject = 0; subject < SUBJECT_COUNT; subject++) {
        marking.is_excluded[subject] = g_new0(bool, text->len + 1);
        marking.open_ranges[subject] = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    }
    for (uint32_t number = 1; number <= text->len; number++)
        read_markers(&marking, number, text->pdata[number - 1]);
    for (size_t i = 0; i < file->lines->len; i++) {
        struct coverage_line *line = &g_array_index(file->lines, struct coverage_line, i);
        if (is_excluded(&marking, BRANCHES, line->line))
            line->branch_count = 0;
    }
    size_t dropped = coverage_file_narrow(file, is_kept, is_kept, &marking);
    for (enum subject subject = 0; subject < SUBJECT_COUNT; subject++) {
        const GArray *open = marking.open_ranges[subject];
        for (size_t i = 0; i < open->len; i++)
            note_unpaired(&marking, subject, g_array_index(open, uint32_t, i), "START", "STOP");
        g_array_unref(marking.open_ranges[subject]);
        g_free(marking.is_excluded[subject]);
    }
    return dropped;
}

void exclusion_markers_apply(struct coverage_profile *profile, struct problems *problems)
{
    for (size_t i = 0; i < profile->files->len; i++) {
        struct coverage_file *file = &g_array_index(profile->files, struct coverage_file, i);
        struct error error;
        g_autoptr(GPtrArray) text = file->source ? text_read_lines(file->source, &error) : NULL;
        if (text)
            profile->lines_excluded += apply_to_file(file, text, problems);
    }
}

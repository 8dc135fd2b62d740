#include "decoder/analysis/coverage/zero_proof.h"

/* A heading, one statement and a brace. */
enum { MAX_LINES_OF_TRIVIAL_FUNCTION = 3 };

struct zero_proof {
    GHashTable *lines;          /* struct optimised_line by line */
    GHashTable *running_copies; /* their number, by heading */
    bool is_optimised, has_run;
    GMutex lock;
};

struct function_facts {
    uint32_t running_copies, lines;
    bool may_be_folded;
};

struct zero_proof *zero_proof_new(void)
{
    struct zero_proof *proof = g_new0(struct zero_proof, 1);
    proof->lines = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    proof->running_copies = g_hash_table_new(NULL, NULL);
    g_mutex_init(&proof->lock);
    return proof;
}

void zero_proof_free(struct zero_proof *proof)
{
    g_hash_table_unref(proof->lines);
    g_hash_table_unref(proof->running_copies);
    g_mutex_clear(&proof->lock);
    g_free(proof);
}

static struct optimised_line *line_at(const struct zero_proof *proof, uint32_t line)
{
    return g_hash_table_lookup(proof->lines, GUINT_TO_POINTER(line));
}

static uint32_t running_copies_at(const struct zero_proof *proof, uint32_t heading)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(proof->running_copies, GUINT_TO_POINTER(heading)));
}

void zero_proof_mark_optimised(struct zero_proof *proof)
{
    g_mutex_lock(&proof->lock);
    proof->is_optimised = true;
    g_mutex_unlock(&proof->lock);
}

void zero_proof_add_line(struct zero_proof *proof, uint32_t line, struct optimised_line facts)
{
    g_mutex_lock(&proof->lock);
    struct optimised_line *sum = line_at(proof, line);
    if (!sum) {
        sum = g_new0(struct optimised_line, 1);
        g_hash_table_insert(proof->lines, GUINT_TO_POINTER(line), sum);
    }
    sum->running_copies += facts.running_copies;
    sum->has_run |= facts.has_run;
    sum->has_call |= facts.has_call;
    sum->may_be_folded |= facts.may_be_folded;
    proof->has_run |= facts.has_run;
    g_mutex_unlock(&proof->lock);
}

void zero_proof_add_running_copy(struct zero_proof *proof, uint32_t heading)
{
    g_mutex_lock(&proof->lock);
    g_hash_table_insert(proof->running_copies, GUINT_TO_POINTER(heading),
                        GUINT_TO_POINTER(running_copies_at(proof, heading) + 1));
    g_mutex_unlock(&proof->lock);
}

/* Functions with one heading are one text, though their names may differ, as when units choose a namespace.
 */
static struct function_facts *facts_of(GHashTable *functions, const struct zero_proof *proof,
                                       const struct coverage_file *file, const struct coverage_line *line)
{
    uint32_t heading = line->function == COVERAGE_NO_FUNCTION
                           ? line->line
                           : g_array_index(file->functions, struct coverage_function, line->function).line;
    struct function_facts *facts = g_hash_table_lookup(functions, GUINT_TO_POINTER(heading));
    if (!facts) {
        facts = g_new(struct function_facts, 1);
        *facts = (struct function_facts){.running_copies = running_copies_at(proof, heading)};
        g_hash_table_insert(functions, GUINT_TO_POINTER(heading), facts);
    }
    return facts;
}

static void add_line_to(struct function_facts *function, const struct optimised_line *optimised)
{
    function->lines++;
    if (!optimised)
        return;
    function->running_copies = MAX(function->running_copies, optimised->has_run);
    function->may_be_folded |= optimised->may_be_folded;
}

static bool is_proved(const struct zero_proof *proof, uint32_t line, struct function_facts function)
{
    const struct optimised_line *optimised = line_at(proof, line);
    if (function.running_copies > 0)
        return optimised && optimised->running_copies >= function.running_copies;
    if (optimised)
        return optimised->has_call || !function.may_be_folded;
    /* Only unoptimised code has the line, but optimised code of this file may have had it folded in. */
    return !proof->has_run || function.lines > MAX_LINES_OF_TRIVIAL_FUNCTION;
}

void zero_proof_apply(const struct zero_proof *proof, struct coverage_file *file)
{
    file->is_optimised = proof->is_optimised;
    if (g_hash_table_size(proof->lines) == 0)
        return;
    g_autoptr(GHashTable) functions = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    struct coverage_line *lines = (struct coverage_line *)file->lines->data;
    for (size_t i = 0; i < file->lines->len; i++)
        add_line_to(facts_of(functions, proof, file, &lines[i]), line_at(proof, lines[i].line));
    size_t kept = 0;
    for (size_t i = 0; i < file->lines->len; i++)
        if (lines[i].count > 0 ||
            is_proved(proof, lines[i].line, *facts_of(functions, proof, file, &lines[i])))
            lines[kept++] = lines[i];
    g_array_set_size(file->lines, kept);
}

#include "decoder/analysis/coverage/optimised_lines.h"

#include "decoder/analysis/coverage/zero_proof.h"
#include "decoder/base/compare.h"

static const struct run_count no_count = {0, false};

/* A statement's place among its neighbours, from the column where it starts:
 *
 *     if (failed)          `outer` of the next line, and `before` the last
 *         complain();
 *     return value;        `after` the first line
 */
struct statement {
    struct unit_line *line;
    const struct statement *before, *after, *outer;
    uint32_t column;
    bool has_run, holds_one_that_ran;
    bool has_code, has_code_that_ran;
    bool is_beside_own_code; /* a mark that ran is in one block with code of its line */
    bool has_clear_mark;     /* a mark that ran cannot be the end of the block before */
    bool is_doubted;
};

static bool has_code_in(const struct unit_line *line, uint64_t block)
{
    for (size_t i = 0; i < line->site_count; i++)
        if (line->sites[i].has_code && line->sites[i].block == block)
            return true;
    return false;
}

/* Of the blocks in which a much inlined line has a mark, only so many are searched for its code. */
enum { MAX_BLOCKS_SEARCHED = 64 };

static struct statement describe(struct unit_line *line)
{
    struct statement statement = {.line = line, .column = UINT32_MAX};
    for (size_t i = 0, searched = 0; i < line->site_count; i++) {
        const struct site *site = &line->sites[i];
        statement.has_code |= site->has_code;
        statement.has_code_that_ran |= site->has_code && site->runs.count > 0;
        if (site->kind != SITE_START)
            continue;
        statement.column = MIN(statement.column, site->column);
        if (site->runs.count == 0)
            continue;
        statement.has_run = true;
        statement.has_clear_mark |= !site->follows_idle_block;
        if (!statement.is_beside_own_code && searched++ < MAX_BLOCKS_SEARCHED)
            statement.is_beside_own_code = has_code_in(line, site->block);
    }
    return statement;
}

static void link_neighbours(struct statement *statements, size_t count)
{
    g_autofree struct statement **open = g_new(struct statement *, count + 1);
    size_t depth = 0;
    for (struct statement *next = statements; next < statements + count; next++) {
        if (!next->line->has_start)
            continue;
        while (depth > 0 && open[depth - 1]->column > next->column)
            depth--;
        if (depth > 0 && open[depth - 1]->column == next->column) {
            next->before = open[--depth];
            open[depth]->after = next;
        }
        if (depth > 0) {
            next->outer = open[depth - 1];
            open[depth - 1]->holds_one_that_ran |= next->has_run;
        }
        open[depth++] = next;
    }
}

/* When gcc empties a block, its marks slide into the next one, which may run where it did not. */
static bool is_run_proved(const struct statement *statement)
{
    const struct statement *before = statement->before, *way_in = before ?: statement->outer;
    if (before && !before->has_run)
        return false;
    if (statement->is_beside_own_code)
        return statement->has_clear_mark || !before || !before->is_doubted;
    return statement->has_clear_mark && (statement->has_code_that_ran || !statement->has_code) &&
           (!way_in || (way_in->has_run && !way_in->is_doubted));
}

/* When gcc duplicates a path or jumps past a test, a mark may stay only on the path that did not run. */
static bool is_zero_proved(const struct statement *statement)
{
    const struct statement *before = statement->before, *after = statement->after;
    if (statement->line->follows_label && statement->has_code)
        before = NULL; /* it has a way in of its own */
    if ((before && before->has_run) || (after && after->has_run) || statement->holds_one_that_ran)
        return false;
    return statement->has_code || !before || !before->is_doubted;
}

static bool has_site_in_running_copy(const struct unit_line *line)
{
    for (size_t i = 0; i < line->site_count; i++)
        if (line->sites[i].is_in_running_copy)
            return true;
    return false;
}

static void check_statements(struct unit_line *lines, size_t count, bool starts_at_heading)
{
    g_autofree struct statement *statements = g_new(struct statement, count);
    bool has_code = false, has_run = false;
    for (size_t i = 0; i < count; i++) {
        statements[i] = describe(&lines[i]);
        has_code |= statements[i].has_code;
        has_run |= statements[i].has_run;
    }
    /* A heading's column is that of its name or brace, which says nothing of nesting. */
    link_neighbours(statements + starts_at_heading, count - starts_at_heading);
    statements->holds_one_that_ran |= starts_at_heading && has_run;
    for (size_t i = 0; i < count; i++) {
        struct statement *statement = &statements[i];
        statement->is_doubted = statement->has_run ? !is_run_proved(statement)
                                                   : !lines[i].runs.is_measured || !is_zero_proved(statement);
        if (statement->is_doubted)
            lines[i].runs = no_count;
        zero_proof_add_line(file_tally_zero_proof(lines[i].file), lines[i].line,
                            (struct optimised_line){
                                .running_copies = has_run || has_site_in_running_copy(&lines[i]),
                                .has_run = statement->has_run,
                                .may_be_folded = !has_code,
                            });
    }
}

static bool is_zero(const struct unit_line *line)
{
    return line->runs.count == 0 && line->runs.is_measured;
}

/* Of two paths that end alike, LLVM keeps one end, with its line, where they join. */
static bool may_be_shared_end(const struct unit_line *line)
{
    for (const struct site *site = line->sites; site < line->sites + line->site_count; site++)
        if (site->runs.count > 0 && (site->has_call || !site->follows_idle_block))
            return false;
    return true;
}

/* LLVM merges and folds plain instructions, and the result has one line or none. A call stays. */
static void check_code(struct unit_line *lines, size_t count)
{
    bool follows_zero = true;
    for (struct unit_line *line = lines; line < lines + count; line++) {
        struct optimised_line facts = {.has_run = line->runs.count > 0};
        uint64_t counted_copy = 0;
        for (const struct site *site = line->sites; site < line->sites + line->site_count; site++) {
            facts.has_call |= site->has_call;
            facts.may_be_folded |= site->is_inlined;
            if (site->is_in_running_copy && site->copy != counted_copy) {
                facts.running_copies++;
                counted_copy = site->copy;
            }
        }
        /* The last line has the returns, of which one ran. */
        bool may_be_merged = !facts.has_call && facts.running_copies > 0 &&
                             (!(follows_zero || line->follows_label) || line == lines + count - 1);
        bool is_under_zero = line > lines && follows_zero && line[-1].line + 1 == line->line;
        follows_zero = is_zero(line);
        if (is_zero(line) ? may_be_merged : is_under_zero && may_be_shared_end(line))
            line->runs = no_count;
        zero_proof_add_line(file_tally_zero_proof(line->file), line->line, facts);
    }
}

static int compare_source_lines(const void *left, const void *right)
{
    const struct source_line *a = left, *b = right;
    if (a->file != b->file)
        return (uintptr_t)a->file < (uintptr_t)b->file ? -1 : 1;
    return COMPARE(a->line, b->line);
}

static int compare_with_line(const struct source_line *other, const struct unit_line *line)
{
    return compare_source_lines(other, &(struct source_line){line->file, line->line});
}

static void mark_lines_after_labels(GArray *lines, GArray *labels)
{
    g_array_sort(labels, compare_source_lines);
    const struct source_line *label = (const struct source_line *)labels->data;
    for (size_t i = 0, passed = 0; i < lines->len; i++) {
        struct unit_line *line = &g_array_index(lines, struct unit_line, i);
        for (; passed < labels->len && compare_with_line(&label[passed], line) <= 0; passed++)
            line->follows_label |= label[passed].file == line->file;
    }
}

/* Takes the lines from one heading up to the next at a time. */
void optimised_lines_check(GArray *lines, GArray *headings, GArray *labels, bool marks_statements)
{
    mark_lines_after_labels(lines, labels);
    g_array_sort(headings, compare_source_lines);
    const struct source_line *heading = (const struct source_line *)headings->data;
    for (size_t first = 0, passed = 0, count; first < lines->len; first += count) {
        struct unit_line *line = &g_array_index(lines, struct unit_line, first);
        while (passed < headings->len && compare_with_line(&heading[passed], line) <= 0)
            passed++;
        count = 1;
        while (first + count < lines->len && line[count].file == line->file &&
               (passed == headings->len || compare_with_line(&heading[passed], &line[count]) > 0))
            count++;
        if (marks_statements)
            check_statements(line, count, passed > 0 && compare_with_line(&heading[passed - 1], line) == 0);
        else
            check_code(line, count);
    }
}

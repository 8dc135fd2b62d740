#include "decoder/report/combined/overview_report.h"

#include "decoder/analysis/heap/script_runtimes.h"
#include "decoder/base/table.h"
#include "decoder/report/calls/calls_report.h"
#include "decoder/report/calls/calls_words.h"
#include "decoder/report/caveats.h"
#include "decoder/report/coverage/coverage_report.h"
#include "decoder/report/heap/heap_json.h"
#include "decoder/report/heap/heap_text.h"
#include "decoder/report/info_report.h"
#include "decoder/report/leaks/leaks_report.h"
#include "decoder/report/running_report.h"
#include "decoder/report/scripts/jit_report.h"

enum {
    TOP_ROWS = 3,
    FINDINGS_ALONE = 5,
    FINDINGS_AMONG_OTHERS = 2,
    MAX_DEATHS = 3,
    MAX_STEPS = 5,
    MAX_COMMAND = 200
};

struct steps {
    struct next_step items[MAX_STEPS];
    size_t count;
};

/* The image that carries on the first process's work, through exec and daemonising; if that has ended, the
 * oldest that runs. */
static const struct process *main_process(const struct recording *recording)
{
    uint32_t main_index = 0;
    for (uint32_t index = 1; index < recording->processes->len; index++) {
        const struct process *known = recording_process(recording, main_index);
        const struct process *process = recording_process(recording, index);
        if (process->parent == main_index &&
            (known->ended == ENDED_EXEC ? process->pid == known->pid
                                        : known->daemonised && process->is_forked))
            main_index = index;
    }
    /* A starter such as pg_ctl may end long after it has launched the server. */
    for (uint32_t index = 0; index < recording->processes->len; index++)
        if (recording_process(recording, main_index)->ended != ENDED_RUNNING &&
            recording_process(recording, index)->ended == ENDED_RUNNING)
            main_index = index;
    return recording_process(recording, main_index);
}

static void append_ending(GString *text, const struct recording *recording, const struct process *process)
{
    struct short_text duration = units_duration((double)recording->duration_ns);
    if (process->ended == ENDED_RUNNING)
        g_string_append_printf(text, "Still running after %s", duration.text);
    else if (process->ended == ENDED_DETACHED)
        g_string_append_printf(text, "Recorded for %s and detached", duration.text);
    else if (process->ended == ENDED_SIGNAL)
        g_string_append_printf(text, "Ran for %s and was ended by %s", duration.text,
                               info_ending(process).text);
    else if (process->ended == ENDED_UNKNOWN)
        g_string_append_printf(text, "Recorded for %s; its end was not seen, as after a signal",
                               duration.text);
    else
        g_string_append_printf(text, "Ran for %s and ended with %s", duration.text,
                               info_ending(process).text);
}

static void print_other_deaths(const struct recording *recording, const struct process *main)
{
    size_t deaths = 0;
    for (uint32_t index = 0; index < recording->processes->len; index++) {
        const struct process *process = recording_process(recording, index);
        if (process != main && process->ended == ENDED_SIGNAL && ++deaths <= MAX_DEATHS)
            terminal_paragraph(STYLE_WARNING, "Process %u was ended by %s: %.*s%s", process->pid,
                               info_ending(process).text, MAX_COMMAND / 2, process->command,
                               strlen(process->command) > MAX_COMMAND / 2 ? "…" : "");
    }
    if (deaths > MAX_DEATHS)
        terminal_line(STYLE_WARNING, "So were %zu more.", deaths - MAX_DEATHS);
}

void overview_print_run(const struct recording *recording)
{
    const struct process *main = recording->processes->len ? main_process(recording) : NULL;
    const char *command = main && main->command && main->command[0] ? main->command : recording->name;
    terminal_paragraph(STYLE_HEADING, "%.*s%s", MAX_COMMAND, command,
                       strlen(command) > MAX_COMMAND ? "…" : "");
    /* Other tools' files do not say how the program ended. */
    if (!main || recording->directories->len == 0)
        return;
    g_autoptr(GString) text = g_string_new(NULL);
    append_ending(text, recording, main);
    guint processes = 0, threads = recording->threads->len;
    for (uint32_t index = 0; index < recording->processes->len; index++) {
        bool was_replaced = recording_process(recording, index)->ended == ENDED_EXEC;
        processes += !was_replaced;
        threads -= was_replaced && threads > 0;
    }
    g_string_append_printf(text, " (pid %u", main->pid);
    if (processes > 1)
        g_string_append_printf(text, ", %s processes", units_count(processes).text);
    if (threads > MAX(processes, 1))
        g_string_append_printf(text, ", %s threads%s", units_count(threads).text,
                               main->ended == ENDED_RUNNING ? " so far" : "");
    terminal_paragraph(main->ended == ENDED_SIGNAL ? STYLE_BAD : STYLE_PLAIN, "%s).", text->str);
    print_other_deaths(recording, main);
}

static const struct finding *finding_at(const struct heap_results *heap, size_t index)
{
    return heap->findings && index < heap->findings->len
               ? &g_array_index(heap->findings, struct finding, index)
               : NULL;
}

static bool leads_with_leak(const struct heap_results *heap)
{
    return finding_at(heap, 0) && finding_at(heap, 0)->kind <= FINDING_GROWTH;
}

static bool has_leak(const struct profiles *profiles)
{
    return leads_with_leak(&profiles->heap) || leads_with_leak(&profiles->mappings);
}

static void print_finding(const struct heap_results *heap, const struct finding *finding, GArray *shown)
{
    heap_print_finding(heap->profile, finding);
    if (finding->frame_count > 0)
        g_array_append_val(shown, finding->site);
}

static void print_heap(const struct heap_results *heap, size_t limit)
{
    if (!heap->profile || (heap->profile->is_mappings && heap->rows->count == 0 && limit < FINDINGS_ALONE))
        return;
    g_autoptr(GArray) shown = g_array_new(false, false, sizeof(uint32_t));
    size_t index = 0;
    for (const struct finding *finding;
         (finding = finding_at(heap, index)) && finding->kind <= FINDING_GROWTH; index++) {
        terminal_newline();
        print_finding(heap, finding, shown);
    }
    terminal_newline();
    if (heap_profile_is_scanned(heap->profile))
        leaks_print_summary(heap->profile);
    heap_print_summary(heap->profile);
    if (finding_at(heap, index) && limit > TOP_ROWS)
        terminal_newline();
    for (const struct finding *finding; (finding = finding_at(heap, index)); index++)
        if (index < limit || finding->kind == FINDING_RESIDENT)
            print_finding(heap, finding, shown);
    if (shown->len > 0)
        heap_print_folded(heap->folding, shown, TOP_ROWS);
}

static void add_step(struct steps *steps, const char *command, const char *flags, const char *purpose)
{
    for (size_t index = 0; index < steps->count; index++)
        if (strcmp(steps->items[index].command, command) == 0 &&
            strcmp(steps->items[index].flags, flags) == 0)
            return;
    if (steps->count < MAX_STEPS)
        steps->items[steps->count++] = (struct next_step){command, flags, purpose};
}

static void add_heap_step(struct steps *steps, const struct finding *finding)
{
    static const char *const purposes[] = {
        [FINDING_GROWTH] = "every line that grows",     [FINDING_UNFREED] = "all that was not freed",
        [FINDING_RESIDENT] = "what is resident",        [FINDING_PEAK] = "what made the peak",
        [FINDING_LIVE] = "all that is held at the end", [FINDING_CHURN] = "what allocates most often",
    };
    if (finding && finding->kind == FINDING_LOST)
        add_step(steps, "leaks", "", "all that is lost, and who holds the rest");
    else if (finding)
        add_step(steps, "heap", finding->flags, purposes[finding->kind]);
}

static char *shell_word(const char *text)
{
    bool is_plain = strspn(text, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_-./+:") == strlen(text);
    return is_plain ? g_strdup(text) : g_shell_quote(text);
}

static struct next_step outlier_step(const struct profiles *profiles)
{
    g_autofree char *name =
        shell_word(symbols_short_name(profiles->symbols, profiles->outlier.function->definition->function));
    g_autofree char *flags = g_strconcat("--slowest ", name, NULL);
    return (struct next_step){"calls", g_intern_string(flags), "why those calls were slow"};
}

static struct steps next_steps(const struct profiles *profiles)
{
    struct steps steps = {0};
    if (profiles->outlier.function && !has_leak(profiles))
        steps.items[steps.count++] = outlier_step(profiles);
    const struct heap_profile *heap = profiles->heap.profile;
    bool is_scan_gone = heap && heap_profile_is_scanned(heap) && heap->reach->live_scans && !heap->running;
    const struct finding *first = finding_at(&profiles->heap, 0);
    if (!first || first->kind != FINDING_LOST || !is_scan_gone)
        add_heap_step(&steps, first);
    for (size_t index = 1; finding_at(&profiles->heap, index); index++)
        if (finding_at(&profiles->heap, index)->kind == FINDING_RESIDENT)
            add_heap_step(&steps, finding_at(&profiles->heap, index));
    if (heap && leads_with_leak(&profiles->heap) && (heap->running || heap_profile_is_scanned(heap)) &&
        !is_scan_gone)
        add_step(&steps, "leaks", "", "what is lost, and who holds the rest");
    add_heap_step(&steps, finding_at(&profiles->mappings, 0));
    if (profiles->outlier.function && has_leak(profiles) && steps.count < MAX_STEPS)
        steps.items[steps.count++] = outlier_step(profiles);
    const struct coverage_profile *coverage = profiles->coverage;
    if (coverage && coverage->functions && (coverage->has_only_hits || !coverage->lines))
        add_step(&steps, "coverage", "--by function", "the functions and lines that never ran");
    const struct {
        bool calls, coverage, jit;
    } has_rows = {profiles->calls && profiles->calls->functions->len > 0,
                  coverage && (coverage->lines || coverage->functions), profiles->jit != NULL};
#define ADD_STEP(name, ...) \
    if (has_rows.name)      \
        add_step(&steps, name##_next_step.command, name##_next_step.flags, name##_next_step.purpose);
    PROFILES(ADD_STEP)
#undef ADD_STEP
    if (profiles->heap.profile && profiles->heap.rows->count > 0 && steps.count < 2)
        add_step(&steps, "heap", "--tree", "the calls that lead to the peak");
    if (profiles->recording->processes->len > 2)
        add_step(&steps, "info", "", "the process tree");
    if (profiles->heap.profile && profiles->recording->processes->len &&
        main_process(profiles->recording)->open_file)
        add_step(&steps, "top", "", "watch it run");
    add_step(&steps, "html", "-o report.html", "a page to explore and share");
    return steps;
}

static char *step_text(const struct next_step *step, const char *const *operands)
{
    GString *text = g_string_new("libtrace ");
    g_string_append(text, step->command);
    for (; *operands; operands++) {
        g_autofree char *word = shell_word(*operands);
        g_string_append_printf(text, " %s", word);
    }
    if (step->flags[0])
        g_string_append_printf(text, " %s", step->flags);
    return g_string_free(text, false);
}

/* The interpreter's own frames cannot say which line of a script leaks, so the next step is another
 * recording. NULL if it is not. */
static char *scripts_step_text(const struct profiles *profiles)
{
    const struct recording *recording = profiles->recording;
    const struct finding *leak = finding_at(&profiles->heap, 0);
    if (!leads_with_leak(&profiles->heap) || recording->directories->len == 0 ||
        !script_runtimes_hide_line(profiles->heap.profile, leak->site))
        return NULL;
    const struct process *process = main_process(recording);
    if (!process->began_late) {
        g_autofree char *joined = g_strdelimit(g_strdup(process->command), " ", '_');
        g_autofree char *word = shell_word(joined);
        bool can_be_pasted = strcmp(word, joined) == 0 && strlen(word) <= MAX_COMMAND;
        return g_strconcat("libtrace record --record scripts -- ",
                           can_be_pasted ? process->command : "PROGRAM", NULL);
    }
    g_autofree char *name = shell_word(recording->name);
    g_autofree char *detach = g_strdup_printf("libtrace control %s detach && ", name);
    return g_strdup_printf("%slibtrace attach --record scripts%s --duration 30s %u",
                           process->ended == ENDED_RUNNING ? detach : "",
                           recording->processes->len > 1 ? " --tree" : "", process->pid);
}

/* Only a process that is being recorded can be scanned. */
static void print_scan_step(const struct profiles *profiles)
{
    const struct recording *recording = profiles->recording;
    const struct heap_profile *heap = profiles->heap.profile;
    if (!heap || !leads_with_leak(&profiles->heap) || heap_profile_is_scanned(heap) ||
        recording->processes->len == 0)
        return;
    const struct process *process = main_process(recording);
    if (!process->began_late || process->ended != ENDED_DETACHED)
        return;
    terminal_newline();
    terminal_paragraph(STYLE_PLAIN, "To see whether those blocks are lost, or what holds them:");
    terminal_line(STYLE_PLAIN, "  libtrace attach --duration 30s --record leaks%s %u",
                  recording->processes->len > 1 ? " --tree" : "", process->pid);
}

static void print_next_recording(const struct profiles *profiles)
{
    g_autofree char *command = scripts_step_text(profiles);
    if (!command) {
        print_scan_step(profiles);
        return;
    }
    terminal_newline();
    terminal_paragraph(STYLE_WARNING, "A script was running in those calls. For its own lines:");
    terminal_line(STYLE_PLAIN, "  %s", command);
}

/* Not a table: a command that was cut to fit could not be pasted. */
static void print_steps(const struct profiles *profiles, const char *const *operands)
{
    struct steps steps = next_steps(profiles);
    g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(g_free);
    size_t width = 0;
    for (size_t index = 0; index < steps.count; index++) {
        g_ptr_array_add(texts, step_text(&steps.items[index], operands));
        width = MAX(width, strlen(g_ptr_array_index(texts, index)));
    }
    terminal_newline();
    terminal_line(STYLE_HEADING, "Next:");
    for (size_t index = 0; index < steps.count; index++) {
        const char *text = g_ptr_array_index(texts, index), *purpose = steps.items[index].purpose;
        terminal_print(STYLE_PLAIN, "  %s", text);
        if (width + strlen(purpose) + strlen("    # ") <= terminal_width())
            terminal_print(STYLE_DIM, "%*s  # %s", (int)(width - strlen(text)), "", purpose);
        terminal_newline();
    }
}

static void print_outlier(const struct profiles *profiles, const char *const *operands)
{
    const struct call_outlier *outlier = &profiles->outlier;
    const struct call_function *function = outlier->function;
    g_autoptr(GString) name = g_string_new(NULL);
    calls_append_function(name, profiles->symbols, function->definition);
    terminal_newline();
    terminal_paragraph(STYLE_WARNING, "Slow calls: %s took up to %s, against a median %s %s.", name->str,
                       units_duration((double)outlier->slowest_ns).text,
                       call_function_is_below(function, function->median_ns) ? "under" : "of",
                       units_duration((double)outlier->median_ns).text);
    terminal_paragraph(
        STYLE_PLAIN,
        "  %s of its %s calls lost %s%s. For the cause%s:", units_count((double)outlier->slow_calls).text,
        units_count((double)function->figures.calls).text, units_duration((double)outlier->lost_ns).text,
        profiles->recording->contents & CONTENT_LIBCALLS ? ", not counting preemption" : "",
        units_plural((double)outlier->slow_calls));
    const struct next_step step = outlier_step(profiles);
    g_autofree char *command = step_text(&step, operands);
    terminal_line(STYLE_PLAIN, "  %s", command);
}

void overview_print(const struct profiles *profiles, const char *const *operands)
{
    overview_print_run(profiles->recording);
    if (profiles_running(profiles))
        terminal_newline();
    running_print(profiles_running(profiles), RUNNING_ROWS);
    if (profiles->calls)
        calls_print_deaths(profiles->calls);

    if (profiles->outlier.function && !has_leak(profiles))
        print_outlier(profiles, operands);
#define OR_HAS(name, ...) || profiles->name
    bool has_others = (profiles->heap.profile && profiles->mappings.profile) PROFILES(OR_HAS);
#undef OR_HAS
    bool mappings_first = leads_with_leak(&profiles->mappings) && !leads_with_leak(&profiles->heap);
    size_t limit = has_others ? FINDINGS_AMONG_OTHERS : FINDINGS_ALONE;
    print_heap(mappings_first ? &profiles->mappings : &profiles->heap, limit);
    print_heap(mappings_first ? &profiles->heap : &profiles->mappings, limit);
    print_next_recording(profiles);
    if (profiles->outlier.function && has_leak(profiles))
        print_outlier(profiles, operands);
#define PRINT(name, ...)                                \
    if (profiles->name) {                               \
        terminal_newline();                             \
        name##_print_summary(profiles->name, TOP_ROWS); \
    }
    PROFILES(PRINT)
#undef PRINT
    caveats_print(&profiles->recording->problems);
    print_steps(profiles, operands);
}

static void json_run(struct json *json, const struct recording *recording)
{
    const struct process *main = recording->processes->len ? main_process(recording) : &(struct process){0};
    json_string(json, "command", main->command);
    json_unsigned_or_null(json, "pid", main->pid);
    info_json_ending(json, main);
    json_unsigned_or_null(json, "duration_ns", recording->has_times ? recording->duration_ns : 0);
}

static void json_heap(struct json *json, const char *key, const struct heap_results *heap)
{
    if (!heap->profile)
        return;
    json_begin_object(json, key);
    heap_json_totals(json, heap->rows);
    if (heap->profile->breakdowns)
        heap_json_breakdown(json, heap->rows, TOP_ROWS);
    json_begin_array(json, "findings");
    heap_json_findings(json, heap->findings);
    json_end_array(json);
    json_end_object(json);
}

static void json_outlier(struct json *json, const struct call_outlier *outlier)
{
    if (!outlier->function) {
        json_null(json, "outlier");
        return;
    }
    json_begin_object(json, "outlier");
    frame_json(json, outlier->function->definition);
    json_unsigned(json, "slow_calls", outlier->slow_calls);
    json_unsigned(json, "lost_ns", outlier->lost_ns);
    json_unsigned(json, "max_ns", outlier->slowest_ns);
    json_unsigned_or_null(json, "median_ns", outlier->function->median_ns);
    json_end_object(json);
}

static void json_others(struct json *json, const struct profiles *profiles)
{
#define WRITE(name, ...)                                     \
    if (profiles->name) {                                    \
        json_begin_object(json, #name);                      \
        name##_json_summary(json, profiles->name, TOP_ROWS); \
        json_end_object(json);                               \
    }
    PROFILES(WRITE)
#undef WRITE
}

void overview_print_json(const struct profiles *profiles, const char *const *operands)
{
    struct json json = json_to(stdout);
    json_begin_object(&json, NULL);
    json_run(&json, profiles->recording);
    running_json(&json, profiles_running(profiles));
    json_heap(&json, "heap", &profiles->heap);
    json_heap(&json, "mappings", &profiles->mappings);
    json_outlier(&json, &profiles->outlier);
    json_others(&json, profiles);
    json_begin_array(&json, "next");
    struct steps steps = next_steps(profiles);
    for (size_t index = 0; index < steps.count; index++) {
        g_autofree char *text = step_text(&steps.items[index], operands);
        json_string(&json, NULL, text);
    }
    json_end_array(&json);
    caveats_json(&json, &profiles->recording->problems);
    json_end_object(&json);
}

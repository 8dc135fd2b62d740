#include "decoder/read/recording.h"

#include "decoder/arch/processors.h"

uint32_t recording_add_process(struct recording *recording, const struct process *process)
{
    g_array_append_vals(recording->processes, process, 1);
    return recording->processes->len - 1;
}

uint32_t recording_add_thread(struct recording *recording, const struct thread *thread)
{
    g_array_append_vals(recording->threads, thread, 1);
    return recording->threads->len - 1;
}

void recording_add_damage(struct recording *recording, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    g_autofree char *text = g_strdup_vprintf(format, values);
    va_end(values);
    recording->damaged = true;
    problems_add_loss(&recording->problems, "%s", text);
}

const char *process_ending_name(enum process_ending ending)
{
    static const char *const names[] = {
        [ENDED_UNKNOWN] = "unknown", [ENDED_RUNNING] = "running", [ENDED_EXIT] = "exit",
        [ENDED_EXEC] = "exec",       [ENDED_SIGNAL] = "signal",   [ENDED_DETACHED] = "detached",
    };
    return names[ending];
}

const char *recording_content_name(enum recording_content content)
{
    static const char *const names[] = {
#define WORD(id, word, ...) #word,
        KINDS(WORD)
#undef WORD
    };
    return names[__builtin_ctz(content)];
}

bool recording_could_have_copies(const struct recording *recording)
{
    const struct processor *processor =
        recording->processes->len ? processor_named(recording_process(recording, 0)->processor) : NULL;
    return !processor || processor->has_copies;
}

bool recording_require(const struct recording *recording, enum recording_content content, struct error *error)
{
    if (recording->contents & content)
        return true;
    bool has_copies = recording_could_have_copies(recording);
    const char *kind =
        recording_content_name(content == CONTENT_COVERAGE && !has_copies ? CONTENT_HITS : content);
    return error_set(
        error, "%s has no %s data; %srecord it with LIBTRACE_RECORD=%s (libtrace record --record %s)",
        recording->name, recording_content_name(content),
        content == CONTENT_CALLS && !has_copies ? "build it with -finstrument-functions, and " : "", kind,
        kind);
}

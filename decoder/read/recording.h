/* One or more recordings, of any format, opened as one. Opening reads what describes them; events are
 * streamed afterwards, as often as needed, and always give the state at the moment of opening. */
#ifndef DECODER_READ_RECORDING_H
#define DECODER_READ_RECORDING_H

#include "decoder/base/error.h"
#include "decoder/base/problems.h"
#include "decoder/read/event.h"
#include "decoder/read/interned.h"
#include "recorder/base/settings.h"
#include "recorder/format/kinds.h"

#define NO_PROCESS UINT32_MAX

/* What a recording holds: a bit for each kind, such as CONTENT_HEAP. */
enum recording_content {
#define CONTENT_BIT(id, ...) CONTENT_##id = 1 << KIND_ROW_##id,
    KINDS(CONTENT_BIT)
#undef CONTENT_BIT
};

enum { CONTENT_ALL = (1 << KIND_ROW_COUNT) - 1 };

enum process_ending { ENDED_UNKNOWN, ENDED_RUNNING, ENDED_EXIT, ENDED_EXEC, ENDED_SIGNAL, ENDED_DETACHED };

/* Whether the process was running at the recording's end. One that was detached may have ended since. */
static inline bool process_outlives_recording(enum process_ending ending)
{
    return ending == ENDED_RUNNING || ending == ENDED_DETACHED;
}

/* One process image: exec starts another, with the same pid. */
struct process {
    uint32_t pid, parent_pid;
    uint32_t parent;       /* index, or NO_PROCESS */
    const char *command;   /* the arguments, joined by blanks */
    const char *processor; /* its name; NULL if the recording does not tell */
    enum process_ending ended;
    int status;            /* the exit status or the signal */
    bool daemonised;       /* it left at once after a fork, and its child went on */
    bool is_forked;        /* it began with a copy of its parent's memory */
    bool is_background;    /* not asked for: it is there for what its forked children have from it */
    bool is_tool;          /* it had none of LIBTRACE_PROJECT's code, and other processes had */
    bool misses_events;    /* its recording was paused, reset or stopped, or lost some */
    bool outran_recording; /* it was detached, or recording failed: its later frees are not known */
    bool began_late;       /* it was attached to, or forked from one that was */
    const char *open_file; /* the file that it is writing; NULL if it has ended, or this is a snapshot */
    uint64_t start_time, end_time, daemon_fork_time;
    uint64_t sample_interval;           /* at its start; 0 if it had every allocation */
    uint64_t earlier_ns, earlier_bytes; /* if it was attached to itself: its age then, and its own memory */
    uint64_t events_from;               /* above 0: a ring has only summaries before this time */
    /* The most live bytes before `events_from`, which the summaries are too coarse to show. */
    uint64_t earlier_peak_bytes, earlier_peak_time;
};

struct thread {
    uint32_t process;
    uint32_t tid;
    const char *name;      /* NULL if it was never named */
    uint64_t record_bytes; /* how much there is to read of it; 0 if the format does not say */
};

struct mark {
    const char *name;
    uint64_t time;
};

struct bookmark;

struct recording {
    const char *name;        /* the path that was opened; the first, of several */
    unsigned contents;       /* enum recording_content */
    bool has_program_events; /* or marks, from api.h */
    bool has_times;          /* false where the format has none: `time` then only counts events */
    uint64_t start_wall_ns, duration_ns;
    GArray *processes;         /* struct process, parents first */
    GArray *threads;           /* struct thread */
    GArray *marks;             /* struct mark, in order of time */
    GPtrArray *directories;    /* char *: the run directories, where `pack` keeps its files */
    GPtrArray *projects;       /* const char *: each folder that LIBTRACE_PROJECT named, once */
    bool has_part_of_project;  /* other settings left some of it unmeasured */
    struct settings settings;  /* only those of calls; where processes differ, the last that was read */
    GHashTable *matched_globs; /* const char *: those of the settings that named a function */
    GHashTable *cut_functions; /* locations: the end of a tail call from there was not seen */
    struct interned interned;  /* a foreign file may add to them while it is streamed */
    struct problems problems;  /* final only after the events have been streamed */
    bool damaged;              /* some of those losses are in the stored bytes, not in the run */
    /* While it is set, libtrace's own recordings stream and collect no other process. With the flag they also
     * give those that it was forked from, whose memory it began with. */
    const struct process *focus;
    bool focus_has_fork_parents;
    bool skips_tools;   /* likewise: with no focus, they leave out each process that `is_tool` */
    GPtrArray *sources; /* struct source *, one for each path */
    /* While it is set, streams also have what --keep-slowest kept of the time before `events_from`. The
     * summaries count that already, so it is only for showing single calls. */
    bool streams_kept;
    bool streams_call_runs;    /* while it is set, streams may have EVENT_CALL_RUN */
    struct bookmark *bookmark; /* as in its options */
    uint64_t blocks_read;      /* of native events, so far; a block counts each time that it is read */
};

struct recording_options {
    uint32_t pid;                    /* above 0: only the images with this pid */
    bool wants_all_runs;             /* of a directory, and not only its newest */
    bool with_fork_parents;          /* of the processes that these options select */
    bool only_running;               /* leaves out the processes that have ended */
    const char *const *symbol_paths; /* NULL-terminated; an XRay log finds its binary here */
    struct bookmark *bookmark;       /* NULL, or where its streams start: see bookmark.h */
};

/* As JSON has it: "exit", "signal", ... */
const char *process_ending_name(enum process_ending ending);

/* One kind, as LIBTRACE_RECORD names it. */
const char *recording_content_name(enum recording_content content);

/* False on a processor with no counts, library calls or arguments, so that no hint suggests them. */
bool recording_could_have_copies(const struct recording *recording);

/* Fails with the setting that would have recorded `content`. */
bool recording_require(const struct recording *recording, enum recording_content content,
                       struct error *error);

static inline const struct process *recording_process(const struct recording *recording, uint32_t index)
{
    return &g_array_index(recording->processes, struct process, index);
}

static inline const struct thread *recording_thread(const struct recording *recording, uint32_t index)
{
    return &g_array_index(recording->threads, struct thread, index);
}

/* The first module with this path, or NULL. `path` may be NULL. */
static inline const struct module *recording_module_at(const struct recording *recording, const char *path)
{
    for (size_t i = 0; path && i < recording->interned.modules->len; i++) {
        const struct module *module = recording->interned.modules->pdata[i];
        if (strcmp(module->path, path) == 0)
            return module;
    }
    return NULL;
}

/* Whether its figures are wanted: all are, but for a focus or skipped tools. */
static inline bool recording_counts_process(const struct recording *recording, uint32_t index)
{
    const struct process *process = recording_process(recording, index);
    return recording->focus ? recording->focus == process : !(recording->skips_tools && process->is_tool);
}

/* Whether it is read only for what its forked children have from it. */
static inline bool recording_is_background(const struct recording *recording, uint32_t index)
{
    return recording_process(recording, index)->is_background || !recording_counts_process(recording, index);
}

/* Whether `heir` began with a copy of its memory, through one fork or several. */
static inline bool recording_is_fork_parent(const struct recording *recording, uint32_t index,
                                            const struct process *heir)
{
    for (; heir->is_forked && heir->parent != NO_PROCESS; heir = recording_process(recording, heir->parent))
        if (heir->parent == index)
            return true;
    return false;
}

static inline bool recording_reads_process(const struct recording *recording, uint32_t index)
{
    return recording_counts_process(recording, index) ||
           (recording->focus && recording->focus_has_fork_parents &&
            recording_is_fork_parent(recording, index, recording->focus));
}

static inline bool recording_runs(const struct recording *recording)
{
    for (uint32_t index = 0; index < recording->processes->len; index++)
        if (recording_process(recording, index)->ended == ENDED_RUNNING)
            return true;
    return false;
}

/* Above 0: before this time, a ring has dropped some process's events. */
static inline uint64_t recording_events_from(const struct recording *recording)
{
    uint64_t time = 0;
    for (uint32_t index = 0; index < recording->processes->len; index++)
        if (recording_counts_process(recording, index))
            time = MAX(time, recording_process(recording, index)->events_from);
    return time;
}

/* For sources. Each returns the new index. Strings must last as long as the recording: see
 * interned_add_string. */
uint32_t recording_add_process(struct recording *recording, const struct process *process);
uint32_t recording_add_thread(struct recording *recording, const struct thread *thread);

/* A loss that comes from the stored bytes being wrong or missing, not from the way the run went. */
void recording_add_damage(struct recording *recording, const char *format, ...) G_GNUC_PRINTF(2, 3);

#endif

/* Reads recorder/format/process_records.h: what an image said about itself and its children. */
#ifndef DECODER_READ_PROCESS_PROCESS_DECODE_H
#define DECODER_READ_PROCESS_PROCESS_DECODE_H

#include "decoder/read/store/family.h"
#include "decoder/read/store/run.h"

struct launch {
    uint64_t number, origin, pid, ticks;
    const char *program;
    bool has_failed, has_image, is_unrecordable;
};

struct child_ending {
    uint64_t pid, ticks, wait_status;
};

struct noted_problem {
    uint64_t is_loss, ticks;
    const char *text;
};

/* Each container is NULL until it has a member. */
struct process_facts {
    const char *executable, *command, *processor, *project;
    GHashTable *launches;     /* its number -> struct launch * */
    GHashTable *thread_names; /* the thread's number -> struct thread_name * */
    GArray *child_endings;    /* struct child_ending */
    GArray *problems;         /* struct noted_problem */
    uint64_t last_anchor_ticks;
    bool was_attached;
    uint64_t earlier_ns, earlier_bytes; /* its age and its own memory at that time */
};

static inline struct process_facts *process_facts_of(const struct run_image *image)
{
    return image->image.families[FAMILY_PROCESS];
}

/* Each gives NULL if there is none. */
const char *process_thread_name(const struct process_facts *facts, uint32_t thread_number);
struct launch *process_launch(const struct process_facts *facts, uint32_t number);

extern const struct family process_family;

#endif

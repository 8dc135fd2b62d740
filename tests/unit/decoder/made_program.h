/* A seeded model of a program's heap, played into a made recording. In each step it handles one request:
 * some blocks come and go, and two stacks, the subject and its neighbour, hold what their shapes say. */
#ifndef TESTS_UNIT_DECODER_MADE_PROGRAM_H
#define TESTS_UNIT_DECODER_MADE_PROGRAM_H

#include "tests/unit/decoder/made_recording.h"

#define MILLISECOND UINT64_C(1000000)

enum { PROGRAM_STEPS = 3000, PROGRAM_BLOCK_SIZE = 100 };

/* What a shape may go by. */
struct moment {
    double position; /* of the step, from 0 to 1 */
    double before;   /* the blocks that it held a step earlier */
    double a, b;     /* from 0 to 1, drawn once for the run */
    double *memory;  /* two values of its own, at first 0 */
    GRand *random;
};

/* How many blocks a stack holds after this step. */
typedef double shape(struct moment now);

struct made_program {
    shape *subject, *neighbour; /* `neighbour` may be NULL */
    bool is_one_buffer;         /* the subject reallocates one block of that many times the size */
    bool has_two_callers;       /* which take turns at that */
    bool reallocates_slowly;
    unsigned churn;      /* blocks that come and go in each step */
    unsigned new_stacks; /* met one by one, all through the run */
    uint64_t step_ns;
    bool is_uneven;         /* the load changes, by up to three times */
    uint64_t wait_ns;       /* before the work */
    double idle_share;      /* of the working time, added at its end */
    bool frees_at_the_end;  /* before it idles */
    double summarised_part; /* this much of the work is known only from a ring's summaries */
    uint64_t sample_interval;
    enum process_ending ended;
};

/* Plays the program, and judges the subject's line. */
struct heap_growth made_program_run(const struct made_program *program, uint32_t seed);

#endif

/* What a recording allocated, for each stack and over time. Memory follows the live blocks and the distinct
 * stacks, never the events. Figures are doubles because a sampled recording gives estimates; they are whole
 * and exact otherwise. */
#ifndef DECODER_ANALYSIS_HEAP_HEAP_PROFILE_H
#define DECODER_ANALYSIS_HEAP_HEAP_PROFILE_H

#include "decoder/analysis/heap/heap_reach.h"
#include "decoder/analysis/heap/heap_timeline.h"
#include "decoder/analysis/resident/breakdown.h"
#include "decoder/analysis/resident/running_processes.h"
#include "decoder/read/recording.h"
#include "decoder/symbols/symbols.h"

#define NO_OWNER UINT32_MAX

struct heap_follower;
struct suppressions;

enum heap_split { HEAP_SPLIT_NONE, HEAP_SPLIT_THREAD, HEAP_SPLIT_PROCESS };

/* What to ask the kernel: nothing, the running processes' titles and sizes, or also what is in each page. */
enum heap_survey { HEAP_SURVEY_NONE, HEAP_SURVEY_PROCESSES, HEAP_SURVEY_PAGES };

/* Whether to judge blocks by the scans for leaks, and whether it is a loss if a process has none. */
enum heap_scans { SCANS_UNWANTED, SCANS_WANTED, SCANS_REQUIRED };

/* All zero is the whole heap. The lists end with NULL, and may be NULL. */
struct heap_options {
    uint64_t from, to;          /* count what was allocated between these times; `to` 0: until the end */
    const char *thread;         /* a thread's id, or a glob of names */
    const char *const *filters; /* globs; one must match the function, file or module of some frame */
    uint64_t min_size;
    const struct suppressions *suppressions;
    bool mappings;         /* profile mmap and munmap in place of the allocator */
    enum heap_split split; /* a site for each stack and owner */
    bool track_releases;
    enum heap_survey survey;
    enum heap_scans scans;
    uint64_t allocated_until;       /* above 0: leaves out later blocks, but not later frees */
    struct heap_follower *follower; /* NULL, or what earlier profiles of the same run have read */
};

struct heap_cost {
    double allocations, reallocations, bytes, reallocated_bytes;
    double temporary;               /* blocks freed before their thread's next allocation */
    double peak_bytes;              /* held at the moment of the whole profile's peak */
    double live_blocks, live_bytes; /* never freed, less what was suppressed */
    /* Parts of live_bytes that are no leak. */
    double runtime_bytes;     /* kept by the C, C++ or Rust runtime until exit */
    double handed_over_bytes; /* held by a process when it called exec or daemonised */
    double at_exit_bytes; /* the part of live_bytes that processes left when they exited, less those two */
    double running_bytes; /* the part of live_bytes that running processes hold */
    double suppressed_bytes;
    /* By the scans for leaks, at their moments. */
    double lost_bytes, lost_blocks, indirect_bytes, indirect_blocks, held_bytes, held_blocks;
    double cycle_blocks;          /* the part of lost_blocks that point to each other */
    double suppressed_lost_bytes; /* in none of those */
    /* Of the estimates; 0 where every allocation was recorded. */
    double allocations_variance, bytes_variance, live_bytes_variance;
};

/* A stack that allocated. */
struct heap_site {
    uint32_t stack;
    uint32_t owner; /* the thread or process if the options split by one, else NO_OWNER; also for a ring's
                       summaries */
    bool is_pool;   /* its blocks came from the program's own pool */
    bool is_suppressed;
    uint32_t ended_holders,
        last_holder; /* processes that ended with blocks of it; the last one's index, from 1 */
    struct heap_cost cost;
};

/* The blocks of one site that one stack freed or reallocated. */
struct heap_release {
    uint32_t stack;
    uint32_t site; /* NO_SITE: allocated before the recording began */
    bool is_reallocation;
    double count, bytes;
};

/* The recorder reads the clock about this often. */
enum { CLOCK_STEP_NS = 1 << 20 };

/* Bucket 0 is for 0 and 1; bucket n for values above 2^(n-1), up to 2^n. */
enum { HEAP_BUCKET_COUNT = 65 };

struct heap_bucket {
    double count, bytes;
};

/* The resident size of the processes then alive, and what was known to be in it. */
struct heap_reading {
    uint64_t time;
    double resident_bytes; /* 0: there was no reading */
    double live_bytes;     /* outside pools, which lie in other blocks or in mappings */
    double mapped_bytes;
};

/* One process by itself: the peak is its own, not its share of everybody's. */
struct heap_process {
    double peak_bytes, live_bytes;
    double resident_bytes; /* its highest reading, or 0 */
    double held_bytes;     /* while it is replayed */
};

struct heap_profile {
    struct recording *recording;
    struct symbols *symbols;
    bool is_mappings;
    GArray *sites;         /* struct heap_site */
    GArray *releases;      /* struct heap_release; empty unless asked for */
    GArray *processes;     /* struct heap_process, by index; NULL unless the sites are split by process */
    struct frames *frames; /* for each location, once heap_frames.h has looked it up */
    struct heap_cost totals;
    uint64_t peak_time;
    bool peak_was_dropped; /* by a ring: peak_time and the shares are of the highest moment that it kept */
    uint64_t end_time;     /* the timeline's last slice may reach past it */
    bool has_pools;
    bool is_narrowed; /* by thread, filter or size */
    struct heap_reading highest_reading, last_reading;
    double largest_process_bytes; /* the highest resident size of any one process */
    uint32_t largest_process;
    /* These two are NULL unless a survey was asked for, of the whole heap. */
    struct running_processes *running; /* also NULL if none runs */
    GArray *breakdowns;                /* struct breakdown */
    struct heap_reach *reach;          /* NULL unless scans were wanted and recorded */
    struct heap_timeline timeline;
    struct heap_timeline by_work; /* work too brief to slice by time, in slices of equal work; else empty */
    struct heap_bucket sizes[HEAP_BUCKET_COUNT];
    struct heap_bucket lifetimes[HEAP_BUCKET_COUNT]; /* nanoseconds, of the blocks that were freed */
    uint64_t sample_interval;                        /* the largest; above 0, the figures are estimates */
    uint64_t sampled_from;                           /* when sampling began */
    uint64_t events_from; /* above 0: temporaries, histograms and the peak cover later events alone */
};

/* An empty one, for heap_profile_build to fill. */
struct heap_profile *heap_profile_new(struct recording *recording, struct symbols *symbols, bool is_mappings);
void heap_profile_free(struct heap_profile *profile);

void heap_cost_add(struct heap_cost *sum, const struct heap_cost *part);

/* Live bytes, less what the runtimes keep and what was handed over. */
double heap_cost_leaked(const struct heap_cost *cost);

/* Half the width of an estimate's 95% interval. */
double heap_margin(double variance);

/* A bound: a sampled byte adds at most the interval to the variance. */
double heap_peak_margin(const struct heap_profile *profile, double peak_bytes);

/* Sampling hides a thread's next allocation. */
static inline bool heap_profile_has_temporaries(const struct heap_profile *profile)
{
    return !profile->sample_interval;
}

static inline bool heap_profile_is_scanned(const struct heap_profile *profile)
{
    return profile->reach && profile->reach->exit_scans + profile->reach->live_scans > 0;
}

/* The timeline that shows the run's shape best. */
static inline const struct heap_timeline *heap_profile_finest_timeline(const struct heap_profile *profile)
{
    return profile->by_work.slice_count ? &profile->by_work : &profile->timeline;
}

static inline struct heap_site *heap_profile_site(const struct heap_profile *profile, uint32_t site)
{
    return &g_array_index(profile->sites, struct heap_site, site);
}

static inline struct heap_process *heap_profile_process(const struct heap_profile *profile, uint32_t process)
{
    return &g_array_index(profile->processes, struct heap_process, process);
}

#endif

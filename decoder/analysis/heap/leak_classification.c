#include "decoder/analysis/heap/leak_classification.h"

#include "decoder/analysis/heap/heap_frames.h"
#include "decoder/analysis/heap/heap_runtime.h"
#include "decoder/analysis/heap/suppression_frames.h"
#include "decoder/base/units.h"

#define NOT_RUNTIME UINT32_MAX

/* A sample stands for many blocks, so that a few of them do not show an allowance to be passed. */
enum { MAX_SAMPLES_KEPT = 3 };

enum match { MATCH_UNKNOWN, MATCH_YES, MATCH_NO };

/* What is known of each location, so that each is looked at once. */
struct classifier {
    const struct heap_profile *profile;
    const struct interned *interned;
    struct suppression_frames *suppressions; /* NULL without patterns */
    uint8_t *matches;                        /* enum match */
    uint32_t *allowances;                    /* plus 1, or NOT_RUNTIME */
    uint32_t unended_processes;
};

static const struct location *innermost(const struct classifier *classifier, uint32_t stack)
{
    return interned_location(classifier->interned, interned_stack(classifier->interned, stack).location);
}

static bool is_suppressed(const struct classifier *classifier, uint32_t stack)
{
    for (; classifier->suppressions && stack; stack = interned_stack(classifier->interned, stack).parent) {
        uint8_t *match = &classifier->matches[interned_stack(classifier->interned, stack).location];
        if (*match == MATCH_UNKNOWN)
            *match = suppression_frames_match(classifier->suppressions, innermost(classifier, stack))
                         ? MATCH_YES
                         : MATCH_NO;
        if (*match == MATCH_YES)
            return true;
    }
    return false;
}

/* Names alone will do here, and they spare reading the C library's debug information. */
static uint32_t look_up_allowance(struct symbols *symbols, const struct location *location)
{
    if (!location->module)
        return NOT_RUNTIME;
    if (runtime_is_loader(location->module->path))
        return RUNTIME_LOADER_BLOCKS + 1;
    struct frame frame = {.kind = LOCATION_NATIVE,
                          .module = location->module->path,
                          .function = symbols_name(symbols, location)};
    return runtime_is_standard(symbols, &frame) ? runtime_allowance(frame.function) + 1 : NOT_RUNTIME;
}

/* The largest among the runtime's frames between the allocator and the program's own code. */
static uint32_t allowance_of(const struct classifier *classifier, uint32_t stack)
{
    const struct location *first = innermost(classifier, stack);
    if (first->module && runtime_is_module(first->module->path) &&
        runtime_makes_handle(symbols_name(classifier->profile->symbols, first)))
        return 0;
    uint32_t largest = 0;
    for (; stack; stack = interned_stack(classifier->interned, stack).parent) {
        uint32_t *known = &classifier->allowances[interned_stack(classifier->interned, stack).location];
        if (*known == 0)
            *known = look_up_allowance(classifier->profile->symbols, innermost(classifier, stack));
        if (*known == NOT_RUNTIME)
            break;
        largest = MAX(largest, *known - 1);
    }
    return largest;
}

static bool is_kept_by_runtime(const struct classifier *classifier, const struct heap_site *site)
{
    const struct heap_profile *profile = classifier->profile;
    double allowance = site->cost.live_bytes > 0 ? allowance_of(classifier, site->stack) : 0;
    return allowance > 0 && (site->cost.live_blocks <=
                                 allowance * MAX(site->ended_holders + classifier->unended_processes, 1) ||
                             site->cost.live_bytes <= MAX_SAMPLES_KEPT * (double)profile->sample_interval);
}

static void suppress(struct heap_site *site)
{
    struct heap_cost *cost = &site->cost;
    site->is_suppressed = true;
    cost->suppressed_bytes = cost->live_bytes;
    cost->live_bytes = cost->live_blocks = cost->live_bytes_variance = 0;
    cost->handed_over_bytes = cost->at_exit_bytes = 0;
}

static void prepare_stacks(const struct heap_profile *profile)
{
    g_autofree uint32_t *stacks = g_new(uint32_t, profile->sites->len);
    for (uint32_t site = 0; site < profile->sites->len; site++)
        stacks[site] = heap_profile_site(profile, site)->stack;
    heap_frames_prepare(profile, stacks, profile->sites->len, true);
}

void leak_classification_apply(struct heap_profile *profile, const struct suppressions *suppressions)
{
    const struct interned *interned = &profile->recording->interned;
    struct classifier classifier = {profile,
                                    interned,
                                    NULL,
                                    g_new0(uint8_t, interned->locations->len),
                                    g_new0(uint32_t, interned->locations->len),
                                    0};
    for (uint32_t index = 0; index < profile->recording->processes->len; index++) {
        const struct process *process = recording_process(profile->recording, index);
        classifier.unended_processes +=
            recording_counts_process(profile->recording, index) &&
            (process_outlives_recording(process->ended) || process->end_time > profile->end_time);
    }
    if (suppressions && suppressions->patterns->len > 0) {
        prepare_stacks(profile);
        classifier.suppressions = suppression_frames_new(suppressions, profile->symbols);
    }
    double in_doubt = 0;
    for (uint32_t index = 0; index < profile->sites->len; index++) {
        struct heap_site *site = heap_profile_site(profile, index);
        if (is_suppressed(&classifier, site->stack)) {
            suppress(site);
        } else if (is_kept_by_runtime(&classifier, site)) {
            site->cost.runtime_bytes = site->cost.live_bytes - site->cost.handed_over_bytes;
            site->cost.at_exit_bytes = 0;
        } else if (classifier.suppressions && site->cost.live_bytes > 0 && !site->is_pool &&
                   !profile->is_mappings &&
                   suppression_frames_may_miss(classifier.suppressions,
                                               innermost(&classifier, site->stack))) {
            in_doubt += site->cost.live_bytes;
        }
    }
    if (in_doubt > 0)
        problems_add_note(
            &profile->recording->problems,
            "a suppression names an allocator, but for %s the code does not show which was called, as "
            "through a pointer or a tail call. Name the caller to suppress those.",
            units_size(in_doubt).text);
    suppression_frames_free(classifier.suppressions);
    g_free(classifier.matches);
    g_free(classifier.allowances);
}

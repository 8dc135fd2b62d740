#include "decoder/analysis/heap/leak_classification.h"

#include "decoder/analysis/heap/heap_frames.h"
#include "decoder/analysis/heap/heap_runtime.h"
#include "decoder/analysis/heap/suppressions.h"

enum verdict { VERDICT_UNKNOWN, VERDICT_YES, VERDICT_NO, VERDICT_ASK_CALLER };

/* Answers a question about stacks from their locations, innermost first, and asks about each location once.
 */
struct inquiry {
    const struct heap_profile *profile;
    const struct suppressions *suppressions;
    enum verdict (*judge)(const struct inquiry *inquiry, const struct location *location);
    uint8_t *verdicts;
};

static bool inquire(struct inquiry *inquiry, uint32_t stack)
{
    const struct interned *interned = &inquiry->profile->recording->interned;
    while (stack) {
        struct stack_node node = interned_stack(interned, stack);
        uint8_t *verdict = &inquiry->verdicts[node.location];
        if (*verdict == VERDICT_UNKNOWN)
            *verdict = inquiry->judge(inquiry, interned_location(interned, node.location));
        if (*verdict != VERDICT_ASK_CALLER)
            return *verdict == VERDICT_YES;
        stack = node.parent;
    }
    return false;
}

static enum verdict judge_suppressed(const struct inquiry *inquiry, const struct location *location)
{
    struct frames frames = symbols_frames(inquiry->profile->symbols, location);
    for (const struct frame *frame = frames.items; frame < frames.items + frames.count; frame++)
        if ((frame->is_named && suppressions_match(inquiry->suppressions, frame->function)) ||
            suppressions_match(inquiry->suppressions, frame->file) ||
            suppressions_match(inquiry->suppressions, frame->module))
            return VERDICT_YES;
    return VERDICT_ASK_CALLER;
}

/* Names alone will do here, and they spare reading the C library's debug information. */
static enum verdict judge_kept(const struct inquiry *inquiry, const struct location *location)
{
    const char *module = location->module ? location->module->path : NULL;
    if (!module)
        return VERDICT_NO;
    if (runtime_is_loader(module))
        return VERDICT_YES;
    struct symbols *symbols = inquiry->profile->symbols;
    struct frame frame = {
        .kind = LOCATION_NATIVE, .module = module, .function = symbols_name(symbols, location)};
    if (!runtime_is_standard(symbols, &frame))
        return VERDICT_NO;
    if (runtime_keeps_blocks(frame.function))
        return VERDICT_YES;
    return VERDICT_ASK_CALLER;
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
    size_t location_count = profile->recording->interned.locations->len;
    struct inquiry suppressed = {profile, suppressions, judge_suppressed, g_new0(uint8_t, location_count)};
    struct inquiry kept = {profile, NULL, judge_kept, g_new0(uint8_t, location_count)};
    bool has_patterns = suppressions && suppressions->patterns->len > 0;
    if (has_patterns)
        prepare_stacks(profile);
    for (uint32_t index = 0; index < profile->sites->len; index++) {
        struct heap_site *site = heap_profile_site(profile, index);
        if (has_patterns && inquire(&suppressed, site->stack)) {
            suppress(site);
        } else if (site->cost.live_bytes > 0 && inquire(&kept, site->stack)) {
            site->cost.runtime_bytes = site->cost.live_bytes - site->cost.handed_over_bytes;
            site->cost.at_exit_bytes = 0;
        }
    }
    g_free(suppressed.verdicts);
    g_free(kept.verdicts);
}

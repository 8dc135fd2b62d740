#include "decoder/analysis/heap/wrapper_evidence.h"

/* Mean sizes closer than this can come from a function that picks sizes itself. */
#define DIFFERENT_SIZES 1.25
/* Two callers that grow the same buffer can be this far apart by chance. */
#define DIFFERENT_BUFFERS 8

#define KEPT_SHARE 0.8

enum { MIN_BLOCKS_OF_A_FATE = 8 };

enum name_hint { HINT_NONE, HINT_MAKES, HINT_ALLOCATES, HINT_MALLOC };

static bool has_any(const char *name, const char *const *words)
{
    for (; *words; words++)
        if (strcasestr(name, *words))
            return true;
    return false;
}

static enum name_hint hint_of(const struct frame *frame, struct symbols *symbols)
{
    if (!frame->is_named)
        return HINT_NONE;
    const char *name = symbols_short_name(symbols, frame->function);
    const char *scope_end = g_strrstr(name, "::");
    name = scope_end ? scope_end + 2 : name;
    if (has_any(name,
                (const char *const[]){"malloc", "calloc", "realloc", "strdup", "strndup", "memdup", NULL}))
        return HINT_MALLOC;
    if (has_any(name, (const char *const[]){"alloc", "dup", NULL}))
        return HINT_ALLOCATES;
    if (has_any(name, (const char *const[]){"new", "make", "create", "copy", "clone", "grow", "resize",
                                            "reserve", NULL}))
        return HINT_MAKES;
    return HINT_NONE;
}

void wrapper_evidence_add_line(struct wrapper_evidence *evidence, const struct frame *line)
{
    if (evidence->line_count == EVIDENCE_MAX_LINES)
        return;
    for (size_t index = 0; index < evidence->line_count; index++) {
        const struct frame *known = evidence->lines[index];
        if (line->line ? known->line == line->line : known->address == line->address)
            return;
    }
    evidence->lines[evidence->line_count++] = line;
}

void wrapper_evidence_add_caller(struct wrapper_evidence *evidence, const struct wrapper_call *call)
{
    double mean_size = call->bytes / call->allocations;
    if (call->allocations >= MIN_BLOCKS_OF_A_FATE) {
        evidence->has_keeper |= call->kept_bytes > KEPT_SHARE * call->bytes;
        evidence->has_freer |= call->kept_bytes < call->bytes / 2;
    }
    evidence->least_size = evidence->caller_count ? MIN(evidence->least_size, mean_size) : mean_size;
    evidence->greatest_size = MAX(evidence->greatest_size, mean_size);
    if (evidence->caller_count < EVIDENCE_KEPT_CALLERS)
        evidence->callers[evidence->caller_count] = call->caller;
    evidence->caller_count++;
}

/* An optimiser makes several calls of one line. */
static bool has_several_calling_lines(const struct wrapper_evidence *evidence,
                                      const struct heap_profile *profile)
{
    if (evidence->caller_count > EVIDENCE_KEPT_CALLERS)
        return true;
    for (size_t index = 1; index < evidence->caller_count; index++)
        if (!frame_line_equal(frame_walk_frame(profile, evidence->callers[0]),
                              frame_walk_frame(profile, evidence->callers[index])))
            return true;
    return false;
}

void wrapper_evidence_start_callers(struct wrapper_evidence *evidence, unsigned distance)
{
    evidence->distance = distance;
    evidence->caller_count = 0;
    evidence->greatest_size = 0;
    evidence->has_keeper = evidence->has_freer = false;
}

bool wrapper_evidence_is_possible(const struct wrapper_evidence *evidence, const struct heap_profile *profile)
{
    enum name_hint hint = hint_of(evidence->frame, profile->symbols);
    if (evidence->frame->kind != LOCATION_NATIVE ||
        (evidence->frame->result == RESULT_OTHER && hint == HINT_NONE &&
         (evidence->line_count > 1 ||
          !(evidence->frame->parameters & (PARAMETER_OUTLET | PARAMETER_OBJECT)))))
        return false;
    bool looks_like_malloc =
        evidence->frame->result == RESULT_RAW_POINTER && evidence->frame->parameters == PARAMETER_SIZE;
    return hint == HINT_MALLOC ||
           evidence->line_count <= (hint == HINT_ALLOCATES || looks_like_malloc ? 4 : 2);
}

/* It cannot return the block, so it keeps it: unless it hands it back through a parameter, or only reserves
 * space in its caller's buffer. */
static bool serves_its_callers(const struct wrapper_evidence *evidence, enum name_hint hint,
                               bool callers_choose)
{
    unsigned parameters = evidence->frame->parameters;
    if (parameters & PARAMETER_OUTLET && parameters & PARAMETER_SIZE &&
        (callers_choose || hint >= HINT_ALLOCATES))
        return true;
    if (parameters & PARAMETER_OBJECT && evidence->reallocates && evidence->line_count == 1 &&
        evidence->greatest_size > DIFFERENT_BUFFERS * evidence->least_size)
        return true;
    return hint && callers_choose && evidence->caller_count >= 3;
}

bool wrapper_evidence_convinces(const struct wrapper_evidence *evidence, const struct heap_profile *profile)
{
    const struct frame *frame = evidence->frame;
    if (evidence->caller_count == 0 || !wrapper_evidence_is_possible(evidence, profile))
        return false;
    enum name_hint hint = hint_of(frame, profile->symbols);
    bool callers_choose = evidence->greatest_size > DIFFERENT_SIZES * evidence->least_size;
    bool takes_size = frame->parameters & PARAMETER_SIZE, takes_text = frame->parameters & PARAMETER_TEXT;
    bool can_hand_back = frame->result != RESULT_OTHER || frame->parameters & PARAMETER_OUTLET;
    if (evidence->has_keeper && evidence->has_freer && evidence->line_count == 1 && can_hand_back)
        return true;
    switch (frame->result) {
    case RESULT_RAW_POINTER:
        return callers_choose || takes_size || hint >= HINT_ALLOCATES || (hint && takes_text) ||
               ((hint || takes_text || evidence->distance == 1) &&
                has_several_calling_lines(evidence, profile));
    case RESULT_POINTER:
        if (hint == HINT_NONE)
            return callers_choose && evidence->line_count == 1;
        return callers_choose || takes_size || hint == HINT_MALLOC ||
               (evidence->line_count == 1 && has_several_calling_lines(evidence, profile));
    case RESULT_OBJECT:
        return callers_choose ? hint || takes_size : hint && takes_size;
    case RESULT_UNKNOWN:
        return hint == HINT_MALLOC ||
               (callers_choose && (hint || (evidence->caller_count >= 3 && evidence->line_count == 1)));
    default:
        return serves_its_callers(evidence, hint, callers_choose);
    }
}

#include "decoder/report/calls/calls_slowest.h"
#include "decoder/report/calls/calls_words.h"
#include "decoder/report/calls/wait_words.h"

static const char *name_of(const struct call_slowest *slowest, uint32_t function)
{
    return function == CALL_NO_FUNCTION
               ? NULL
               : call_functions_get(&slowest->numbered, function)->definition->function;
}

static void json_figures(struct json *json, const struct call_slowest *slowest,
                         const struct call_figures *figures)
{
    json_unsigned(json, "calls", figures->calls);
    json_unsigned(json, "duration_ns", figures->total_ns);
    json_unsigned(json, "self_ns", figures->self_ns);
    if (slowest->profile->has_allocations) {
        json_unsigned(json, "allocations", figures->allocations);
        json_unsigned(json, "bytes", figures->bytes);
    }
}

static void json_part(struct json *json, const struct call_slowest *slowest, const struct call_part *part)
{
    struct symbols *symbols = slowest->profile->symbols;
    json_begin_object(json, NULL);
    json_unsigned(json, "depth", part->depth);
    json_string(json, "function", name_of(slowest, part->function));
    json_figures(json, slowest, &part->figures);
    if (part->values)
        call_values_json(part->values, symbols, json);
    if (part->wait) {
        wait_json(json, "wait", part->wait, symbols);
        wait_json_holder(json, part->wait);
    }
    if (part->median.calls) {
        json_begin_object(json, "median");
        json_figures(json, slowest, &part->median);
        json_end_object(json);
    } else {
        json_null(json, "median");
    }
    json_end_object(json);
}

static void json_cause(struct json *json, const struct call_slowest *slowest, const struct call_cause *cause)
{
    static const char *const kinds[] = {
        [CAUSE_CALLEES] = "callees", [CAUSE_OWN_TIME] = "own_time", [CAUSE_NOT_KEPT] = "not_kept"};
    json_string(json, "kind",
                cause->kind == CAUSE_WAIT ? wait_kind_name(cause->wait.kind) : kinds[cause->kind]);
    json_string(json, "function", name_of(slowest, cause->function));
    json_string(json, "caller", name_of(slowest, cause->caller));
}

static void json_call(struct json *json, const char *key, const struct call_slowest *slowest,
                      const struct slow_call *call)
{
    const struct call_part *whole = slow_call_whole(call);
    struct symbols *symbols = slowest->profile->symbols;
    json_begin_object(json, key);
    frame_json(json, call_functions_get(&slowest->numbered, whole->function)->definition);
    calls_json_thread(json, slowest->profile->recording, call->thread);
    json_unsigned(json, "start_ns", call->start);
    json_unsigned(json, "duration_ns", whole->figures.total_ns);
    json_string(json, "ended", call_ending_name(call->ending));
    call_values_json(whole->values, symbols, json);
    json_begin_array(json, "path");
    for (size_t index = 0; index < call->path->len; index++) {
        const struct call_part *part = &g_array_index(call->path, struct call_part, index);
        json_begin_object(json, NULL);
        json_string(json, "function", name_of(slowest, part->function));
        json_unsigned(json, "duration_ns", part->figures.total_ns);
        json_unsigned(json, "calls", part->figures.calls);
        json_end_object(json);
    }
    json_end_array(json);
    wait_json(json, "wait", call->wait, symbols);
    wait_json_holder(json, call->wait);
    json_begin_object(json, "cause");
    json_cause(json, slowest, &call->cause);
    json_end_object(json);
    json_begin_array(json, "subtree");
    for (size_t index = 0; index < call->parts->len; index++)
        json_part(json, slowest, &g_array_index(call->parts, struct call_part, index));
    json_end_array(json);
    json_end_object(json);
}

static void json_medians(struct json *json, const struct call_slowest *slowest)
{
    json_begin_array(json, "medians");
    for (size_t rank = 0; rank < slowest->functions->len; rank++) {
        const struct slowest_function *function =
            &g_array_index(slowest->functions, struct slowest_function, rank);
        json_begin_object(json, NULL);
        json_string(json, "function", name_of(slowest, function->function));
        json_unsigned_or_null(json, "median_ns", function->median == MEDIAN_KNOWN ? function->median_ns : 0);
        json_unsigned(json, "slow_calls", function->slow_calls);
        json_end_object(json);
    }
    json_end_array(json);
}

void calls_json_slowest(struct json *json, const struct call_slowest *slowest)
{
    json_medians(json, slowest);
    json_begin_array(json, "slowest");
    for (size_t rank = 0; rank < slowest->calls->len; rank++)
        json_call(json, NULL, slowest, slowest->calls->pdata[rank]);
    json_end_array(json);
    json_begin_array(json, "causes");
    for (size_t rank = 0; rank < slowest->causes->len; rank++) {
        const struct cause_group *group = &g_array_index(slowest->causes, struct cause_group, rank);
        json_begin_object(json, NULL);
        json_cause(json, slowest, &group->slowest->cause);
        json_unsigned(json, "calls", group->calls);
        json_unsigned(json, "lost_ns", group->lost_ns);
        json_string(json, "may_wait_in", group->import);
        json_call(json, "slowest", slowest, group->slowest);
        json_end_object(json);
    }
    json_end_array(json);
}

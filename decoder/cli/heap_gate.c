#include "decoder/cli/heap_gate.h"

#include "decoder/analysis/limit.h"
#include "decoder/base/units.h"
#include "decoder/cli/gate.h"
#include "decoder/cli/heap_input.h"

static const char *const limit_fields[] = {
    "live_bytes",     "leaked_bytes",    "peak_bytes", "bytes",        "allocations", "reallocations",
    "live_blocks",    "temporary",       "growth",     "growth_bytes", "lost_bytes",  "lost_blocks",
    "indirect_bytes", "indirect_blocks", "held_bytes", "held_blocks",  NULL};

enum { SCAN_FIELD_COUNT = 6, FIRST_SCAN_FIELD = G_N_ELEMENTS(limit_fields) - 1 - SCAN_FIELD_COUNT };

static double limited_value(const struct heap_rows *rows, const struct limit *limit)
{
    const struct heap_cost *totals = &rows->profile->totals;
    struct heap_growth growth = heap_rows_growth(rows);
    const double values[] = {totals->live_bytes,     heap_cost_leaked(totals), totals->peak_bytes,
                             totals->bytes,          totals->allocations,      totals->reallocations,
                             totals->live_blocks,    totals->temporary,        growth.per_second,
                             growth.bytes,           totals->lost_bytes,       totals->lost_blocks,
                             totals->indirect_bytes, totals->indirect_blocks,  totals->held_bytes,
                             totals->held_blocks};
    G_STATIC_ASSERT(G_N_ELEMENTS(values) + 1 == G_N_ELEMENTS(limit_fields));
    return values[limit->field];
}

bool heap_gate_needs_temporaries(const struct heap_profile *profile, struct error *error)
{
    return heap_profile_has_temporaries(profile) ||
           error_set(error, "a sampled recording cannot tell temporaries. Record without LIBTRACE_SAMPLE.");
}

static int check_limits(const struct arguments *arguments, const struct heap_rows *rows, struct error *error)
{
    for (const char *const *text = arguments_list(arguments, "fail-if"); *text; text++) {
        struct limit limit;
        if (!limit_parse(&limit, *text, limit_fields, error))
            return STATUS_USAGE;
        if (limit.is_percent) {
            error_set(error, "--fail-if: a percentage needs two recordings. Use `libtrace diff`.");
            return STATUS_USAGE;
        }
        const char *field = limit_fields[limit.field];
        if (rows && strcmp(field, "temporary") == 0 && !heap_gate_needs_temporaries(rows->profile, error))
            return STATUS_USAGE;
        if (rows && limit_is_passed(&limit, limited_value(rows, &limit))) {
            error_set(error, "%s holds: %s is %s", *text, field,
                      units_count(limited_value(rows, &limit)).text);
            return STATUS_CHECK_FAILED;
        }
    }
    return STATUS_DONE;
}

bool heap_gate_needs_scan(const struct arguments *arguments)
{
    struct limit limit;
    struct error ignored;
    for (const char *const *text = arguments_list(arguments, "fail-if"); *text; text++)
        if (limit_parse(&limit, *text, limit_fields, &ignored) && limit.field >= FIRST_SCAN_FIELD)
            return true;
    return false;
}

int heap_gate_check(const struct arguments *arguments, const struct heap_rows *rows, struct error *error)
{
    int status = check_limits(arguments, rows, error);
    if (!rows || status == STATUS_USAGE || !arguments_has(arguments, "fail-if"))
        return status;
    bool needs_scan = heap_gate_needs_scan(arguments);
    if (needs_scan && !input_require_scan(rows->profile, error))
        return STATUS_CHECK_FAILED;
    if (needs_scan && status == STATUS_CHECK_FAILED)
        return status;
    return gate_trusts(rows->profile->recording, CONTENT_HEAP | (needs_scan ? CONTENT_LEAKS : 0), arguments,
                       error)
               ? status
               : STATUS_CHECK_FAILED;
}

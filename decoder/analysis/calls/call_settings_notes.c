#include "decoder/analysis/calls/call_settings_notes.h"

#include "decoder/base/units.h"
#include "recorder/base/typed_text.h"

enum { MOST_NAMED = 3 };

static void note_unmatched_globs(struct recording *recording, enum setting setting)
{
    struct typed_glob glob;
    for (const char *rest = recording->settings.text[setting]; rest && typed_next_glob(&rest, &glob);) {
        g_autofree char *text = g_strndup(glob.text, glob.size);
        if (!g_hash_table_contains(recording->matched_globs, text))
            problems_add_note(
                &recording->problems,
                "--%s '%s' matched no function in the measured modules. A glob must match a whole "
                "name: write '*part*' for a part of one. A function that was inlined has no calls, and one "
                "in a system library needs --modules.",
                setting_flag(setting), text);
    }
}

static void note_untimed(const struct call_profile *profile)
{
    g_autoptr(GPtrArray) ranked = call_profile_ranked(profile, CALL_ORDER_CALLS);
    g_autoptr(GString) names = g_string_new(NULL);
    size_t count = 0;
    for (guint rank = 0; rank < ranked->len; rank++) {
        const struct call_function *function = ranked->pdata[rank];
        if (function->was_untimed && count++ < MOST_NAMED)
            g_string_append_printf(names, "%s%s", names->len ? ", " : "",
                                   symbols_short_name(profile->symbols, function->definition->function));
    }
    if (count)
        problems_add_note(
            &profile->recording->problems,
            "%zu hot and brief function%s stopped reading the clock (%s%s). A slow call of one is "
            "seen if it makes a slow call or many calls, or is too long by two kernel ticks; its time may "
            "then lack up to one tick. Name a function in --keep-slowest to have it always timed.",
            count, units_plural((double)count), names->str, count > MOST_NAMED ? ", ..." : "");
}

static void note_short_calls(const struct call_profile *profile)
{
    struct problems *problems = &profile->recording->problems;
    struct short_text min_time = units_duration((double)profile->recording->settings.min_time_ns);
    if (profile->lacks_short_calls)
        problems_add_loss(problems,
                          "calls shorter than %s are left out: --min-time only counted them, and the counts "
                          "cannot be narrowed by time or thread",
                          min_time.text);
    else if (profile->totals.short_calls)
        problems_add_note(
            problems,
            "calls shorter than %s were only counted (--min-time): their time is in their callers' "
            "self time, and their own totals, the tree, callers and the replay leave them out",
            min_time.text);
    note_untimed(profile);
}

bool call_settings_leave_out_functions(const struct recording *recording)
{
    const char *globs = recording->settings.text[SETTING_FUNCTIONS];
    return globs && strcmp(globs, "*") != 0;
}

void call_settings_note(const struct call_profile *profile)
{
    struct recording *recording = profile->recording;
    for (enum setting setting = 0; setting < SETTING_COUNT; setting++)
        if (setting != SETTING_MIN_TIME)
            note_unmatched_globs(recording, setting);
    if (call_settings_leave_out_functions(recording))
        problems_add_note(
            &recording->problems,
            "only --functions '%s' were measured: the time of others is in their callers' self time",
            recording->settings.text[SETTING_FUNCTIONS]);
    note_short_calls(profile);
}

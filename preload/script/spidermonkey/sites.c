#include "preload/script/spidermonkey/sites.h"

#include <stdlib.h>
#include <string.h>

#include "preload/script/spidermonkey/backtrace.h"
#include "recorder/base/prefix.h"
#include "recorder/scripts/script_frames.h"
#include "recorder/scripts/script_table.h"
#include "recorder/stacks/frames.h"
#include "recorder/store/problems.h"

enum { NAME_SIZE = 256 };

/* Follows the engine's walk through the steps. */
struct lesson {
    struct js_sites *sites;
    const struct js_step *step, *next, *end;
    struct js_fact *site; /* of `step`, if it is being learnt */
    bool disagrees;
};

static void forget_all(struct js_sites *sites)
{
    memset(sites->facts, 0, sizeof sites->facts);
    sites->fact_count = sites->frame_count = 0;
}

void js_sites_refresh(struct js_sites *sites)
{
    sites->seed =
        script_key_add(js_thread.epoch, atomic_load_explicit(&frames_generation, memory_order_relaxed));
    if (unlikely(sites->fact_count > (1 << JS_FACT_BITS) / 2 || sites->frame_count > JS_SITE_FRAMES_MAX / 2))
        forget_all(sites);
}

/* A module's name is a URL. */
static const struct script_chunk *chunk_of(const char *file, char text[1 + PATH_MAX])
{
    bool is_url = starts_with(file, "file:///");
    char *next = text;
    *next++ = '@';
    for (file += is_url ? strlen("file://") : 0; *file && next < text + PATH_MAX; file++) {
        bool is_escape = is_url && *file == '%' && strspn(file + 1, "0123456789ABCDEFabcdef") >= 2;
        *next++ = is_escape ? (char)strtoul((char[]){file[1], file[2], 0}, NULL, 16) : *file;
        file += is_escape ? 2 : 0;
    }
    *next = 0;
    return script_chunk_of(text);
}

static uint32_t frame_of(struct js_sites *sites, const struct js_profiling_frame *call)
{
    const struct js_function *function = js_engine.frame_function(call);
    const struct js_string *string = function ? js_engine.function_name(function) : NULL;
    char name[NAME_SIZE];
    name[string ? js_engine.string_to_utf8(string, sizeof name - 1, name) : 0] = 0;
    const char *file = js_engine.script_file(call->script) ?: "";
    if (strcmp(file, "self-hosted") == 0)
        return script_frame(SCRIPT_FRAME_BUILTIN, script_function_named(*name ? name : "builtin"), 0, 0);

    const struct script_chunk *chunk = chunk_of(file, sites->text);
    struct script_function *known =
        function ? script_function_called(chunk, js_engine.script_line(js_thread.context, call->script),
                                          *name ? name : NULL)
                 : script_function_called(chunk, 0, "top level");
    unsigned column = 0;
    unsigned line = js_engine.bytecode_line(call->script, js_engine.frame_bytecode(call), &column);
    return script_frame(SCRIPT_FRAME_LINE, known, line, column + 1 - js_engine.release->first_column);
}

static const struct js_step *next_script_step(const struct js_step *step, const struct js_step *end)
{
    while (step < end && !step->frame)
        step++;
    return step;
}

static void enter_step(struct lesson *lesson, uintptr_t frame, const struct js_profiling_frame *call)
{
    const struct js_step *step = lesson->step = lesson->next;
    lesson->site = NULL;
    if (step == lesson->end) {
        lesson->step = NULL;
        return;
    }
    lesson->next = next_script_step(step + 1, lesson->end);
    lesson->disagrees = step->frame != frame ||
                        (step->script && (step->script != call->script ||
                                          step->position != (uintptr_t)js_engine.frame_bytecode(call)));
    struct js_fact *site = js_sites_fact(lesson->sites, js_step_key(step));
    if (!lesson->disagrees && !site->count) {
        site->value = (uint32_t)lesson->sites->frame_count;
        lesson->site = site;
    }
}

static void take_call(void *context, uintptr_t frame, const struct js_profiling_frame *call)
{
    struct lesson *lesson = context;
    struct js_sites *sites = lesson->sites;
    if (!lesson->disagrees && (!lesson->step || lesson->step->frame != frame))
        enter_step(lesson, frame, call);
    if (lesson->site && sites->frame_count < JS_SITE_FRAMES_MAX) {
        sites->frames[sites->frame_count++] = frame_of(sites, call);
        lesson->site->count++;
    }
}

static bool knows_all(struct js_sites *sites, const struct js_step *step, const struct js_step *end)
{
    for (; step < end; step = next_script_step(step + 1, end))
        if (!js_sites_fact(sites, js_step_key(step))->count)
            return false;
    return true;
}

bool js_sites_learn(struct js_sites *sites, const struct js_steps *steps)
{
    const struct js_step *end = steps->items + steps->count, *first = next_script_step(steps->items, end);
    if (knows_all(sites, first, end))
        return true;
    /* Until the layout is confirmed, a step's script may be no script. */
    if (js_engine.is_confirmed &&
        !js_engine.frame_script(&(struct js_profiling_frame){.script = js_step_script(first)}))
        return false;
    struct lesson lesson = {.sites = sites, .next = first, .end = end};
    js_backtrace_visit(take_call, &lesson);
    if (!lesson.disagrees && lesson.next == end) {
        js_engine.is_confirmed = true;
        return true;
    }
    if (!atomic_exchange(&js_engine.is_refuted, true))
        problem_note(false,
                     "the frames of SpiderMonkey in %s are not as in the builds that are known, so later "
                     "stacks have no JavaScript",
                     js_engine.module->path);
    return false;
}

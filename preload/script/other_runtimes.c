#include "preload/script/other_runtimes.h"

#include <string.h>

#include "preload/base/lookup.h"
#include "recorder/os/environment.h"
#include "recorder/store/problems.h"

#define RUBY_ADVICE                                                                                          \
    "Its objects lie in pages of its own, and are not counted one by one. For the line that made each, run " \
    "`ruby -robjspace/trace` and call ObjectSpace.dump_all"
#define PHP_ADVICE                                                                                    \
    "Xdebug's trace has the memory in use at each call, with its line: `php -d xdebug.mode=trace -d " \
    "xdebug.start_with_request=yes`"

static const struct other_runtime {
    const char *symbol, *name;
    const char *advice;
    const char *allocator_switch; /* a variable that, set to 0, makes it use malloc */
} others[] = {
    {"ruby_init", "Ruby", RUBY_ADVICE, NULL},   {"zend_eval_string", "PHP", PHP_ADVICE, "USE_ZEND_ALLOC"},
    {"perl_alloc", "Perl", NULL, NULL},         {"Tcl_CreateInterp", "Tcl", NULL, NULL},
    {"duk_create_heap", "Duktape", NULL, NULL}, {"JS_NewRuntime", "QuickJS", NULL, NULL},
    {"JNI_CreateJavaVM", "Java", NULL, NULL},   {"scm_init_guile", "Guile", NULL, NULL},
};

enum { OTHER_COUNT = sizeof others / sizeof *others };

const struct other_runtime *other_runtime_of_symbol(const char *symbol)
{
    for (const struct other_runtime *other = others; other < others + OTHER_COUNT; other++)
        if (*symbol == *other->symbol && strcmp(symbol, other->symbol) == 0)
            return other;
    return NULL;
}

static void note_own_allocator(const struct other_runtime *runtime)
{
    const char *setting = environment_find(environment_variables(), runtime->allocator_switch);
    if (!setting || strcmp(setting, "0") != 0)
        problem_note(
            false,
            "%s has an allocator of its own, so what its scripts allocate is missing here. To record "
            "it, set %s=0",
            runtime->name, runtime->allocator_switch);
}

void other_runtime_note(const struct other_runtime *runtime, const struct loaded_module *module)
{
    if (runtime->allocator_switch)
        note_own_allocator(runtime);
    if (runtime->advice)
        problem_note(false,
                     "the lines of %s scripts are not seen: stacks show only the C functions of %s. %s",
                     runtime->name, module->path, runtime->advice);
    else
        problem_note(false,
                     "the %s runtime in %s was left alone: it has script frames only if it writes a perf "
                     "map or a jitdump file",
                     runtime->name, module->path);
}

void other_runtime_note_exported(const struct loaded_module *module)
{
    for (const struct other_runtime *other = others; other < others + OTHER_COUNT; other++)
        if (other->advice && lookup_symbol(module->map, other->symbol))
            other_runtime_note(other, module);
}

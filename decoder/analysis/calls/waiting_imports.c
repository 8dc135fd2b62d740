#include "decoder/analysis/calls/waiting_imports.h"

#include <string.h>

#include "decoder/symbols/import_calls.h"
#include "decoder/symbols/module_symbols.h"

enum { INPUT_RANK = 3 };

bool waiting_import_is_input(const char *name)
{
    static const char *const parts[] = {"read", "recv", "rcv",  "receive", "gets",
                                        "getc", "getl", "getd", "scanf",   "uflow"};
    for (size_t index = 0; index < G_N_ELEMENTS(parts); index++)
        if (strstr(name, parts[index]))
            return true;
    return false;
}

static unsigned rank_of(const char *name)
{
    static const unsigned ranks[WAIT_KIND_COUNT] = {[WAIT_IO] = 1,    [WAIT_LOCK] = 2,      [WAIT_JOIN] = 4,
                                                    [WAIT_SLEEP] = 5, [WAIT_CONDITION] = 6, [WAIT_POLL] = 7};
    enum wait_kind kind = wait_kind_of_function(name);
    return kind == WAIT_IO && waiting_import_is_input(name) ? INPUT_RANK : ranks[kind];
}

const char *waiting_import_of(struct symbols *symbols, const struct location *function)
{
    struct module_symbols *module =
        function->module ? symbols_module(symbols, function->module, false) : NULL;
    if (!module || !module->files.binary)
        return NULL;
    uint64_t size = module_symbols_function_size(module, function->address);
    struct import_calls calls;
    import_calls_init(&calls, module->files.binary);
    const char *best = NULL;
    unsigned best_rank = 0;
    for (uint64_t offset = 1; offset <= size; offset++) {
        const char *import = import_calls_find(&calls, function->address + offset);
        if (import && rank_of(import) > best_rank)
            best_rank = rank_of(best = import);
    }
    import_calls_deinit(&calls);
    return best;
}

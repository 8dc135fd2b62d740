#include "recorder/calls/function_choice.h"

#include <errno.h>
#include <locale.h>
#include <string.h>

#include "recorder/base/function_name.h"
#include "recorder/base/typed_text.h"
#include "recorder/calls/demangler.h"
#include "recorder/format/call_records.h"
#include "recorder/libcalls/library_functions.h"
#include "recorder/modules/module_symbols.h"
#include "recorder/os/memory.h"
#include "recorder/state/image.h"
#include "recorder/store/definitions.h"
#include "recorder/store/file/output.h"
#include "recorder/store/problems.h"
#include "recorder/store/ring/totals.h"

static const enum setting lists[] = {SETTING_FUNCTIONS, SETTING_ARGUMENTS, SETTING_STRINGS,
                                     SETTING_KEEP_SLOWEST};

enum { LIST_COUNT = sizeof lists / sizeof *lists, NAME_SIZE = 16 << 10 };

/* By where each glob starts in its list. */
static _Atomic bool has_matched[LIST_COUNT][SETTING_GLOBS_MAX_SIZE];

struct module_matches {
    struct module_matches *next;
    const struct loaded_module *module;
    struct totals functions; /* by address in the file: the match_bit of each kind of glob that matched */
    struct symbol_slice slice;
    bool lacks_symbols;
};

static struct module_matches *_Atomic known_modules;

/* A thread's own stack may be a small one. */
struct search {
    _Alignas(16) uint8_t stack[DEMANGLER_STACK_SIZE];
    struct module_matches *matches; /* what is asked about: this, or else `import` */
    const char *import;
    uint64_t import_bits;
    size_t prefix_count;
    struct prefix {
        const char *text;
        size_t size;
    } prefixes[LIST_COUNT * (SETTING_GLOBS_MAX_SIZE / 2 + 1)]; /* of each glob, up to its first wildcard */
    char symbol[NAME_SIZE], function[NAME_SIZE], glob[SETTING_GLOBS_MAX_SIZE + 1];
    char short_name[NAME_SIZE + FUNCTION_NAME_GROWTH], scratch[NAME_SIZE + FUNCTION_NAME_GROWTH];
};

static uint64_t match_bit(enum setting list, bool leaves_out)
{
    return UINT64_C(1) << (2 * list + leaves_out);
}

static const char *globs_of(size_t list)
{
    return image_settings.text[lists[list]] ?: "";
}

static void note_match(size_t list, const struct typed_glob *glob)
{
    if (image_status())
        definitions_write_fields(EXTENDED_CALL_GLOB_MATCHED, NULL, 0, glob->text, glob->size);
    has_matched[list][glob->text - globs_of(list)] = true;
}

static uint64_t take_match(size_t list, const struct typed_glob *glob)
{
    if (!has_matched[list][glob->text - globs_of(list)])
        note_match(list, glob);
    return match_bit(lists[list], glob->leaves_out);
}

static void list_prefixes(struct search *search)
{
    struct typed_glob glob;
    for (size_t list = 0; list < LIST_COUNT; list++) {
        for (const char *rest = globs_of(list); typed_next_glob(&rest, &glob);) {
            size_t literal = strcspn(glob.text, "*?[\\");
            search->prefixes[search->prefix_count++] =
                (struct prefix){glob.text, literal < glob.size ? literal : glob.size};
        }
    }
}

/* The name of a C function has no other form, so most are turned down at their first letters. */
static bool may_match(const struct search *search, const char *symbol)
{
    for (const struct prefix *prefix = search->prefixes; prefix < search->prefixes + search->prefix_count;
         prefix++)
        if (strncmp(symbol, prefix->text, prefix->size) == 0)
            return true;
    return symbol[0] == '_' || symbol[0] == '.' || strpbrk(symbol, ":<( ");
}

static uint64_t match_symbol(struct search *search, const char *symbol)
{
    if (!may_match(search, symbol))
        return 0;
    size_t length = function_name_symbol_length(symbol);
    *(char *)mempcpy(search->symbol, symbol, length < NAME_SIZE ? length : NAME_SIZE - 1) = 0;
    demangler_run(search->symbol, search->function, NAME_SIZE);
    function_name_shorten(search->function, search->short_name);
    uint64_t bits = 0;
    struct typed_glob glob;
    for (size_t list = 0; list < LIST_COUNT; list++) {
        for (const char *rest = globs_of(list); typed_next_glob(&rest, &glob);) {
            *(char *)mempcpy(search->glob, glob.text, glob.size) = 0;
            if (strcmp(search->glob, symbol) == 0 ||
                function_name_matches(search->glob, search->function, search->short_name, search->scratch))
                bits |= take_match(list, &glob);
        }
    }
    return bits;
}

static void visit_symbol(void *context, const struct module_symbol *symbol)
{
    struct search *search = context;
    struct module_matches *matches = search->matches;
    uint64_t bits = symbol->is_function && *symbol->name ? match_symbol(search, symbol->name) : 0;
    if (!bits)
        return;
    struct totals_entry *entry = totals_provide(&matches->functions, symbol->address - matches->module->bias);
    if (entry)
        entry->counts[0] |= bits;
    else
        output_fail(-ENOMEM);
}

static void note_lack_of_symbols(const struct module_matches *matches)
{
    if (matches->lacks_symbols && image_status())
        problem_note(false,
                     "%s has no symbol table, so only the functions that it exports could be chosen by name. "
                     "Install its debug file before recording, or name others as reports do: %s+0x1a2b.",
                     matches->module->path, basename(matches->module->path));
}

static void search_module(struct search *search, struct module_matches *matches)
{
    matches->lacks_symbols =
        !module_symbols_visit_with_debug_file(matches->module, &matches->slice, visit_symbol, search);
    note_lack_of_symbols(matches);
}

/* In a multibyte locale fnmatch allocates and takes a lock. The C locale is a constant. */
static void run_search(void *context)
{
    struct search *search = context;
    locale_t previous = uselocale(newlocale(LC_ALL_MASK, "C", NULL));
    list_prefixes(search);
    if (!search->matches)
        search->import_bits = match_symbol(search, search->import);
    else
        search_module(search, search->matches);
    uselocale(previous);
}

static uint64_t search_for(struct module_matches *matches, const char *import)
{
    int saved_errno = errno;
    uint64_t signals = os_block_signals(), bits = 0;
    struct search *search = memory_allocate(sizeof *search);
    if (search) {
        search->matches = matches;
        search->import = import;
        os_call_on_stack(run_search, search, search->stack + sizeof search->stack);
        bits = search->import_bits;
    } else {
        output_fail(-ENOMEM);
    }
    memory_free(search, sizeof *search);
    os_restore_signals(signals);
    errno = saved_errno;
    return bits;
}

/* Threads that race each read the symbols, and come to the same answer. */
static struct module_matches *matches_of(const struct loaded_module *module, uint64_t deadline)
{
    struct module_matches *matches = known_modules;
    while (matches && matches->module != module)
        matches = matches->next;
    if (matches)
        return matches;
    if (!(matches = memory_allocate(sizeof *matches))) {
        output_fail(-ENOMEM);
        return NULL;
    }
    matches->module = module;
    matches->slice.deadline = deadline;
    search_for(matches, NULL);
    matches->next = known_modules;
    while (!atomic_compare_exchange_weak(&known_modules, &matches->next, matches))
        continue;
    return matches;
}

/* As reports name a function that has no symbol: "app+0x1a2b". */
static bool is_offset_name(const struct typed_glob *glob, const char *file, uint64_t address)
{
    size_t size = glob->size, file_size = strlen(file);
    for (; address; address >>= 4)
        if (size == 0 || glob->text[--size] != "0123456789abcdef"[address & 15])
            return false;
    return size == file_size + 3 && memcmp(glob->text, file, file_size) == 0 &&
           memcmp(glob->text + file_size, "+0x", 3) == 0;
}

static uint64_t match_offset_name(const struct loaded_module *module, uintptr_t function)
{
    uint64_t bits = 0;
    struct typed_glob glob;
    for (size_t list = 0; list < LIST_COUNT; list++) {
        for (const char *rest = strchr(globs_of(list), '+') ? globs_of(list) : "";
             typed_next_glob(&rest, &glob);)
            if (is_offset_name(&glob, basename(module->path), function - module->bias))
                bits |= take_match(list, &glob);
    }
    return bits;
}

static bool is_chosen(enum setting list, uint64_t bits)
{
    bool wants_all = true;
    struct typed_glob glob;
    for (const char *rest = image_settings.text[list]; wants_all && typed_next_glob(&rest, &glob);)
        wants_all = glob.leaves_out;
    return (wants_all || bits & match_bit(list, false)) && !(bits & match_bit(list, true));
}

static bool is_symbol_chosen(enum setting list, const char *symbol)
{
    return is_chosen(list, *symbol ? search_for(NULL, symbol) : 0);
}

bool function_is_chosen(enum setting list, uintptr_t function)
{
    if (!image_settings.text[list])
        return list == SETTING_FUNCTIONS;
    /* Library calls are those of the chosen functions, and the rewriter has left out the excluded ones. */
    if (function & FUNCTION_IS_LIBRARY)
        return list == SETTING_FUNCTIONS || is_symbol_chosen(list, library_function_name(function));
    const struct loaded_module *module = modules_find(function);
    const struct module_matches *matches = module ? matches_of(module, 0) : NULL;
    const struct totals_entry *entry =
        matches ? totals_find(&matches->functions, function - module->bias) : NULL;
    return is_chosen(list,
                     (entry ? entry->counts[0] : 0) | (module ? match_offset_name(module, function) : 0));
}

bool function_name_is_excluded(enum setting list, const char *symbol)
{
    const char *globs = image_settings.text[list];
    return globs && strchr(globs, '!') && *symbol && search_for(NULL, symbol) & match_bit(list, true);
}

void function_choice_forget(void)
{
    for (struct module_matches *matches = atomic_exchange(&known_modules, NULL), *next; matches;
         matches = next) {
        next = matches->next;
        totals_deinit(&matches->functions);
        memory_free(matches, sizeof *matches);
    }
    memset(has_matched, 0, sizeof has_matched);
}

bool function_choice_prepare(const struct loaded_module *module, uint64_t deadline)
{
    struct module_matches *matches = matches_of(module, deadline);
    if (matches && matches->slice.is_cut && matches->slice.deadline != deadline) {
        matches->slice.deadline = deadline;
        search_for(matches, NULL);
    }
    return !matches || !matches->slice.is_cut;
}

bool function_choice_has_any(void)
{
    struct typed_glob glob;
    for (const char *rest = globs_of(0); typed_next_glob(&rest, &glob);)
        if (!glob.leaves_out && has_matched[0][glob.text - globs_of(0)])
            return true;
    return is_chosen(SETTING_FUNCTIONS, 0);
}

void function_choice_note_again(void)
{
    for (const struct module_matches *matches = known_modules; matches && image_is_attaching;
         matches = matches->next)
        note_lack_of_symbols(matches);
    struct typed_glob glob;
    for (size_t list = 0; list < LIST_COUNT; list++)
        for (const char *rest = globs_of(list); typed_next_glob(&rest, &glob);)
            if (has_matched[list][glob.text - globs_of(list)])
                note_match(list, &glob);
}

#include "decoder/read/scripts/v8_names.h"

#include "recorder/base/prefix.h"

/* The marks of code that is interpreted, baseline, half optimised and optimised. Only the last has true
 * positions: the others have those of their bytecode. */
#define TIER_MARKS "~^+*"
#define OPTIMISED '*'

/* From version 13 on, these follow the mark of code that was compiled for one closure alone. */
#define SPECIALISED_MARKS "+*"
#define SPECIALISED '\''

bool v8_position_shift(unsigned major, unsigned minor, uint64_t *shift)
{
    *shift = 0x40;
    return (major == 10 && minor == 2) || (major == 11 && minor == 3) || (major == 12 && minor == 4) ||
           (major == 13 && minor == 6);
}

static const char *after_script_tag(const char *name)
{
    static const char *const tags[] = {
        "JS:", "LazyCompile:", "Function:", "InterpretedFunction:", "Eval:", "Script:"};
    for (size_t i = 0; i < G_N_ELEMENTS(tags); i++)
        if (starts_with(name, tags[i]))
            return name + strlen(tags[i]);
    return NULL;
}

static const char *after_marks(const char *name)
{
    if (!*name || !strchr(TIER_MARKS, *name))
        return name;
    return name + 1 + (strchr(SPECIALISED_MARKS, *name) && name[1] == SPECIALISED);
}

bool v8_has_true_positions(const char *name)
{
    const char *rest = after_script_tag(name);
    return rest && *rest == OPTIMISED;
}

/* Cuts ":123" off the end. */
static bool cut_number(char *text, uint32_t *number)
{
    char *colon = strrchr(text, ':');
    guint64 value;
    if (!colon || !g_ascii_string_to_unsigned(colon + 1, 10, 0, UINT32_MAX, &value, NULL))
        return false;
    *colon = 0;
    *number = (uint32_t)value;
    return true;
}

/* Both the function's name and the file's may hold blanks. */
static char *blank_before_file(char *text)
{
    static const char *const starts[] = {" /", " file:", " node:"};
    char *first = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(starts); i++) {
        char *found = strstr(text, starts[i]);
        if (found && (!first || found < first))
            first = found;
    }
    return first ?: strrchr(text, ' ');
}

/* Version 13 calls a regular expression's code "RegExp.> src: 'a+' flags: 'g'", and earlier ones "RegExp:a+".
 */
static const char *native_name(const char *name, GStringChunk *strings)
{
    static const char before[] = "src: '";
    const char *source = starts_with(name, "RegExp.") ? strstr(name, before) : NULL;
    if (!source)
        return name;
    source += strlen(before);
    const char *end = g_strrstr(source, "' flags: '") ?: source + strlen(source);
    g_autofree char *text = g_strdup_printf("RegExp:%.*s", (int)(end - source), source);
    return g_string_chunk_insert_const(strings, text);
}

struct location v8_location(const char *name, const struct jit_position *position, GStringChunk *strings)
{
    const char *rest = after_script_tag(name);
    if (!rest)
        return (struct location){.kind = LOCATION_NATIVE, .function = native_name(name, strings)};
    struct location location = {.kind = LOCATION_SCRIPT};
    g_autofree char *text = g_strdup(after_marks(rest));
    /* Up to version 10 there is a line, and later a column after it. */
    bool has_position = cut_number(text, &location.function_line);
    cut_number(text, &location.function_line);
    char *blank = has_position ? blank_before_file(text) : NULL;
    if (blank) {
        *blank = 0;
        location.file = blank[1] ? g_string_chunk_insert_const(strings, blank + 1) : NULL;
    }
    location.function = *text ? g_string_chunk_insert_const(strings, text) : NULL;
    if (position) {
        location.line = position->line;
        location.column = position->discriminator;
    }
    return location;
}

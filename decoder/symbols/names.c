#include "decoder/symbols/names.h"

#include <stdlib.h>
#include <string.h>

#include "decoder/symbols/demangle.h"
#include "recorder/base/function_name.h"

void names_init(struct names *names)
{
    names->strings = g_string_chunk_new(1 << 16);
    names->demangled = g_hash_table_new(NULL, NULL);
    g_mutex_init(&names->lock);
}

void names_deinit(struct names *names)
{
    g_string_chunk_free(names->strings);
    g_hash_table_unref(names->demangled);
    g_mutex_clear(&names->lock);
}

const char *names_intern(struct names *names, const char *text)
{
    if (!text)
        return NULL;
    g_mutex_lock(&names->lock);
    text = g_string_chunk_insert_const(names->strings, text);
    g_mutex_unlock(&names->lock);
    return text;
}

const char *names_take(struct names *names, char *text)
{
    const char *interned = names_intern(names, text);
    g_free(text);
    return interned;
}

bool name_is_mangled(const char *symbol)
{
    return symbol[0] == '_' && (symbol[1] == 'Z' || symbol[1] == 'R');
}

static char *demangle(const char *symbol)
{
    char *name = g_strndup(symbol, function_name_symbol_length(symbol));
    if (!name_is_mangled(name))
        return name;
    char *demangled = demangle_symbol(name);
    if (!demangled)
        return name;
    g_free(name);
    return demangled;
}

const char *names_demangle(struct names *names, const char *symbol)
{
    if (!*symbol)
        return names_intern(names, symbol);
    g_mutex_lock(&names->lock);
    const char *name = g_hash_table_lookup(names->demangled, symbol);
    g_mutex_unlock(&names->lock);
    if (name)
        return name;

    name = names_take(names, demangle(symbol));
    g_mutex_lock(&names->lock);
    g_hash_table_insert(names->demangled, (void *)symbol, (void *)name);
    g_mutex_unlock(&names->lock);
    return name;
}

char *name_part_suffix(const char *symbol)
{
    const char *part = strstr(symbol, ".part.");
    size_t digits = part ? strspn(part + strlen(".part."), "0123456789") : 0;
    return digits ? g_strndup(part, strlen(".part.") + digits) : NULL;
}

char *name_shorten(const char *function)
{
    char *name = g_malloc(strlen(function) + FUNCTION_NAME_GROWTH);
    function_name_shorten(function, name);
    return name;
}

/* Relative paths stay relative: distributions build with directories such as "./malloc". */
static char *without_dots(const char *path)
{
    char **parts = g_strsplit(path, "/", -1);
    size_t kept = 0;
    for (size_t i = 0; parts[i]; i++) {
        char *part = g_steal_pointer(&parts[i]);
        bool is_up = strcmp(part, "..") == 0;
        if (is_up && kept > 0 && strcmp(parts[kept - 1], "..") != 0)
            g_free(g_steal_pointer(&parts[--kept]));
        else if (*part && strcmp(part, ".") != 0 && !(is_up && path[0] == '/'))
            parts[kept++] = g_steal_pointer(&part);
        g_free(part);
    }
    g_autofree char *joined = g_strjoinv("/", parts);
    g_strfreev(parts);
    return g_strconcat(path[0] == '/' ? "/" : "", joined, NULL);
}

const char *names_path(struct names *names, const char *directory, const char *path)
{
    /* libdw has already put the unit's directory before some relative names. */
    bool is_whole =
        path[0] == '/' || !directory || (g_str_has_prefix(path, directory) && path[strlen(directory)] == '/');
    g_autofree char *joined = is_whole ? g_strdup(path) : g_build_filename(directory, path, NULL);
    char *plain = without_dots(joined);

    /* ".." after a symbolic link, as in /bin/../include, does not undo the step before it. */
    if (joined[0] == '/' && strstr(joined, "/../") && !g_file_test(plain, G_FILE_TEST_EXISTS)) {
        char *real = realpath(joined, NULL);
        if (real) {
            g_free(plain);
            plain = real;
        }
    }
    return names_take(names, plain);
}

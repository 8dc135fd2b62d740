#include "decoder/symbols/names.h"

#include <stdlib.h>
#include <string.h>

#include "decoder/symbols/demangle.h"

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

/* Rust's and Go's symbols have dots of their own, so only known suffixes are cut. */
static char *without_suffixes(const char *symbol)
{
    static const char *const suffixes[] = {".isra.", ".constprop.", ".part.",   ".cold",        ".lto_priv.",
                                           ".llvm.", ".localalias", ".__uniq.", ".specialized."};
    char *name = g_strndup(symbol, strcspn(symbol + 1, "@") + 1);
    for (char *dot = strchr(name + 1, '.'); dot; dot = strchr(dot + 1, '.')) {
        for (size_t i = 0; i < G_N_ELEMENTS(suffixes); i++) {
            size_t length = strlen(suffixes[i]);
            if (dot[-1] != '.' && strncmp(dot, suffixes[i], length) == 0 && !g_ascii_isalpha(dot[length])) {
                *dot = '\0';
                return name;
            }
        }
    }
    return name;
}

static char *demangle(const char *symbol)
{
    char *name = without_suffixes(symbol);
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

/* The length of the operator's sign at `text`. Template arguments may follow with no blank between. */
static size_t sign_length(const char *text)
{
    static const char *const longest_first[] = {
        "<<=", ">>=", "<=>", "->*", "()", "[]", "<<", ">>", "<=", ">=", "==", "!=", "+=",
        "-=",  "*=",  "/=",  "%=",  "^=", "&=", "|=", "&&", "||", "++", "--", "->"};
    if (g_str_has_prefix(text, "<<") && (g_ascii_isalnum(text[2]) || text[2] == '_'))
        return 1; /* clang's "operator<<int>" */
    for (size_t index = 0; index < G_N_ELEMENTS(longest_first); index++)
        if (g_str_has_prefix(text, longest_first[index]))
            return strlen(longest_first[index]);
    return *text && strchr("<>=!+-*/%^&|~,", *text);
}

/* The length of "operator<<", "operator()" or "operator new[]" at `text`, or 0. */
static size_t operator_length(const char *function, const char *text)
{
    size_t length = strlen("operator");
    if (strncmp(text, "operator", length) != 0 || (text > function && !strchr(": &(", text[-1])))
        return 0;
    if (text[length] == ' ' || text[length] == '"')
        return length + strcspn(text + length, "(<");
    length += sign_length(text + length);
    return length + g_str_has_prefix(text + length, " <");
}

/* The length of the sign at `text` if it compares or shifts inside a template argument, as in "(1)<(2)" or
 * "N>=(2)"; else 0. The demangler puts a whole "a>b" in parentheses itself. */
static size_t comparison_length(const char *text)
{
    if (g_str_has_prefix(text, "<=") || g_str_has_prefix(text, ">="))
        return sign_length(text);
    bool follows_operand = text[-1] == ')' && (*text == '<' || g_str_has_prefix(text, ">>("));
    return follows_operand ? sign_length(text) : 0;
}

/* Past the bracket that closes the one at `text`. */
static const char *skip_brackets(const char *function, const char *text)
{
    char open = *text;
    char close = open == '<' ? '>' : open == '(' ? ')' : open == '[' ? ']' : '}';
    size_t depth = 1;
    for (text++; *text && depth > 0;) {
        size_t length = operator_length(function, text);
        if (!length && open == '<')
            length = *text == '(' ? (size_t)(skip_brackets(function, text) - text) : comparison_length(text);
        if (!length)
            depth = depth + (*text == open) - (*text == close && text[-1] != '-');
        text += MAX(length, 1);
    }
    return text;
}

/* Other languages have names in angle brackets: Java's "String.<init>", Python's "py::<module>:<stdin>". */
static bool is_bracketed_name(const char *function, const char *text)
{
    static const char *const after_scope[] = {"<init>",     "<clinit>",   "<module>",  "<lambda>",
                                              "<listcomp>", "<dictcomp>", "<setcomp>", "<genexpr>"};
    for (size_t index = 0; text > function && text[-1] == ':' && index < G_N_ELEMENTS(after_scope); index++)
        if (g_str_has_prefix(text, after_scope[index]))
            return true;
    return *text == '<' && text > function + 1 && (text[-1] == '.' || (text[-1] == ':' && text[-2] != ':'));
}

static const char *skip_qualifiers(const char *text)
{
    if (g_str_has_prefix(text, " const"))
        text += strlen(" const");
    if (g_str_has_prefix(text, " volatile"))
        text += strlen(" volatile");
    return g_str_has_prefix(text, " &") ? text + strspn(text, " &") : text;
}

/* Rust's "<Type<T> as Trait>" is known by its type. */
static const char *append_rust_type(GString *out, const char *function, const char *text)
{
    const char *end = skip_brackets(function, text);
    if (text[1] == '<')
        text = append_rust_type(out, function, text + 1) - 1;
    for (text++; text < end - 1 && !g_str_has_prefix(text, " as ");) {
        if (*text == '<') {
            text = skip_brackets(function, text);
            g_string_append(out, "<>");
        } else {
            g_string_append_c(out, *text++);
        }
    }
    return end;
}

/* Appends what is worth keeping of the word or bracket at `text`, and returns its end. */
static const char *shorten_step(GString *out, const char *function, const char *text)
{
    size_t length = operator_length(function, text);
    if (length) {
        g_string_append_len(out, text, length - (text[length - 1] == ' '));
        return text + length;
    }
    static const char *const hidden_scopes[] = {"(anonymous namespace)::", "__cxx11::", "__1::"};
    for (size_t index = 0; index < G_N_ELEMENTS(hidden_scopes); index++)
        if (g_str_has_prefix(text, hidden_scopes[index]) &&
            (index == 0 || g_str_has_suffix(out->str, "std::")))
            return text + strlen(hidden_scopes[index]);
    if (is_bracketed_name(function, text)) {
        const char *end = skip_brackets(function, text);
        g_string_append_len(out, text, end - text);
        return end;
    }
    if (g_str_has_prefix(text, "[abi:") ||
        (g_str_has_prefix(text, "::<") && !is_bracketed_name(function, text + 2)))
        return skip_brackets(function, text + strspn(text, ":"));
    if (g_str_has_prefix(text, "{lambda(")) {
        g_string_append(out, "{lambda");
        return skip_brackets(function, text + strlen("{lambda"));
    }
    if (*text == '(')
        return skip_qualifiers(skip_brackets(function, text));
    if (*text == '<' && text == function)
        return append_rust_type(out, function, text);
    if (*text == '<') {
        g_string_append(out, "<>");
        return skip_brackets(function, text);
    }
    if (*text == ' ')
        g_string_truncate(out, 0); /* that was the return type */
    else
        g_string_append_c(out, *text);
    return text + 1;
}

/* Not the names of scripts, nor "guard variable for x" and "virtual thunk to f()". */
static bool can_shorten(const char *function)
{
    size_t length = strcspn(function, "<(");
    g_autofree char *start = g_strndup(function, length);
    if (strstr(start, " for ") || strstr(start, " thunk to "))
        return false;
    return strstr(function, "::") || (function[length] && length > 0 && function[length - 1] != ' ');
}

char *name_shorten(const char *function)
{
    if (!can_shorten(function))
        return g_strdup(function);
    GString *out = g_string_new(NULL);
    for (const char *text = function; *text;)
        text = shorten_step(out, function, text);
    if (out->len == 0)
        g_string_assign(out, function);
    return g_string_free(out, FALSE);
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

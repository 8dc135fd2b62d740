#include "recorder/base/function_name.h"

#include <fnmatch.h>
#include <string.h>

#include "recorder/base/prefix.h"
#include "recorder/base/typed_text.h"

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

struct output {
    char *text;
    size_t size, capacity;
};

static void append(struct output *out, const char *text, size_t size)
{
    size = size < out->capacity - out->size ? size : out->capacity - out->size;
    memcpy(out->text + out->size, text, size);
    out->size += size;
}

static bool ends_in_std(const struct output *out)
{
    size_t length = strlen("std::");
    return out->size >= length && memcmp(out->text + out->size - length, "std::", length) == 0;
}

static bool is_letter(char letter)
{
    return typed_lower(letter) >= 'a' && typed_lower(letter) <= 'z';
}

/* Rust's and Go's symbols have dots of their own, so only known suffixes are cut. */
size_t function_name_symbol_length(const char *symbol)
{
    static const char *const suffixes[] = {".isra.", ".constprop.", ".part.",   ".cold",        ".lto_priv.",
                                           ".llvm.", ".localalias", ".__uniq.", ".specialized."};
    size_t length = strcspn(symbol + 1, "@") + 1;
    for (const char *dot = strchr(symbol + 1, '.'); dot && dot < symbol + length; dot = strchr(dot + 1, '.'))
        for (size_t i = 0; i < COUNT_OF(suffixes); i++)
            if (dot[-1] != '.' && starts_with(dot, suffixes[i]) && !is_letter(dot[strlen(suffixes[i])]))
                return (size_t)(dot - symbol);
    return length;
}

/* The length of the operator's sign at `text`. Template arguments may follow with no blank between. */
static size_t sign_length(const char *text)
{
    static const char *const longest_first[] = {
        "<<=", ">>=", "<=>", "->*", "()", "[]", "<<", ">>", "<=", ">=", "==", "!=", "+=",
        "-=",  "*=",  "/=",  "%=",  "^=", "&=", "|=", "&&", "||", "++", "--", "->"};
    if (starts_with(text, "<<") &&
        (is_letter(text[2]) || (text[2] >= '0' && text[2] <= '9') || text[2] == '_'))
        return 1; /* clang's "operator<<int>" */
    for (size_t index = 0; index < COUNT_OF(longest_first); index++)
        if (starts_with(text, longest_first[index]))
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
    return length + starts_with(text + length, " <");
}

/* The length of the sign at `text` if it compares or shifts inside a template argument, as in "(1)<(2)" or
 * "N>=(2)"; else 0. The demangler puts a whole "a>b" in parentheses itself. */
static size_t comparison_length(const char *text)
{
    if (starts_with(text, "<=") || starts_with(text, ">="))
        return sign_length(text);
    bool follows_operand = text[-1] == ')' && (*text == '<' || starts_with(text, ">>("));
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
        text += length ? length : 1;
    }
    return text;
}

/* Other languages have names in angle brackets: Java's "String.<init>", Python's "py::<module>:<stdin>". */
static bool is_bracketed_name(const char *function, const char *text)
{
    static const char *const after_scope[] = {"<init>",     "<clinit>",   "<module>",  "<lambda>",
                                              "<listcomp>", "<dictcomp>", "<setcomp>", "<genexpr>"};
    for (size_t index = 0; text > function && text[-1] == ':' && index < COUNT_OF(after_scope); index++)
        if (starts_with(text, after_scope[index]))
            return true;
    return *text == '<' && text > function + 1 && (text[-1] == '.' || (text[-1] == ':' && text[-2] != ':'));
}

static const char *skip_qualifiers(const char *text)
{
    if (starts_with(text, " const"))
        text += strlen(" const");
    if (starts_with(text, " volatile"))
        text += strlen(" volatile");
    return starts_with(text, " &") ? text + strspn(text, " &") : text;
}

/* Rust's "<Type<T> as Trait>" is known by its type. */
static const char *append_rust_type(struct output *out, const char *function, const char *text)
{
    const char *end = skip_brackets(function, text);
    if (text[1] == '<')
        text = append_rust_type(out, function, text + 1) - 1;
    for (text++; text < end - 1 && !starts_with(text, " as ");) {
        if (*text == '<') {
            text = skip_brackets(function, text);
            append(out, "<>", 2);
        } else {
            append(out, text++, 1);
        }
    }
    return end;
}

/* Appends what is worth keeping of the word or bracket at `text`, and returns its end. */
static const char *shorten_step(struct output *out, const char *function, const char *text)
{
    size_t length = operator_length(function, text);
    if (length) {
        append(out, text, length - (text[length - 1] == ' '));
        return text + length;
    }
    static const char *const hidden_scopes[] = {"(anonymous namespace)::", "__cxx11::", "__1::"};
    for (size_t index = 0; index < COUNT_OF(hidden_scopes); index++)
        if (starts_with(text, hidden_scopes[index]) && (index == 0 || ends_in_std(out)))
            return text + strlen(hidden_scopes[index]);
    if (is_bracketed_name(function, text)) {
        const char *end = skip_brackets(function, text);
        append(out, text, (size_t)(end - text));
        return end;
    }
    if (starts_with(text, "[abi:") || (starts_with(text, "::<") && !is_bracketed_name(function, text + 2)))
        return skip_brackets(function, text + strspn(text, ":"));
    if (starts_with(text, "{lambda(")) {
        append(out, text, strlen("{lambda"));
        return skip_brackets(function, text + strlen("{lambda"));
    }
    if (*text == '(')
        return skip_qualifiers(skip_brackets(function, text));
    if (*text == '<' && text == function)
        return append_rust_type(out, function, text);
    if (*text == '<') {
        append(out, "<>", 2);
        return skip_brackets(function, text);
    }
    if (*text == ' ')
        out->size = 0; /* that was the return type */
    else
        append(out, text, 1);
    return text + 1;
}

/* Not the names of scripts, nor "guard variable for x" and "virtual thunk to f()". */
static bool can_shorten(const char *function)
{
    size_t length = strcspn(function, "<(");
    if (memmem(function, length, " for ", strlen(" for ")) ||
        memmem(function, length, " thunk to ", strlen(" thunk to ")))
        return false;
    return strstr(function, "::") || (function[length] && length > 0 && function[length - 1] != ' ');
}

void function_name_shorten(const char *function, char *short_name)
{
    size_t length = strlen(function);
    struct output out = {short_name, 0, length + FUNCTION_NAME_GROWTH - 1};
    for (const char *text = can_shorten(function) ? function : ""; *text;)
        text = shorten_step(&out, function, text);
    if (out.size == 0)
        append(&out, function, length);
    short_name[out.size] = 0;
}

/* Also letter for letter, as "operator[]" and "f(char*)" are not meant as patterns. */
static bool matches_whole(const char *glob, const char *name)
{
    return fnmatch(glob, name, 0) == 0 || strcmp(glob, name) == 0;
}

static bool matches_in_any_scope(const char *glob, const char *name)
{
    while (!matches_whole(glob, name)) {
        if (!(name = strstr(name, "::")))
            return false;
        name += strlen("::");
    }
    return true;
}

bool function_name_matches(const char *glob, const char *function, const char *short_name, char *scratch)
{
    if (matches_whole(glob, function) || matches_in_any_scope(glob, short_name))
        return true;
    if (!strstr(short_name, "<>"))
        return false;
    char *end = scratch;
    for (const char *text = short_name; *text;)
        if (starts_with(text, "<>"))
            text += strlen("<>");
        else
            *end++ = *text++;
    *end = 0;
    return matches_in_any_scope(glob, scratch);
}

#include "decoder/symbols/demangle.h"

#include <glib.h>
#include <setjmp.h>
#include <stdbool.h>
#include <stdlib.h>

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

#define LEFT_OUT "..."

enum {
    LONGEST_DEEP_SYMBOL = 8192, /* left to itself the demangler gives up at 1024, which real templates pass */
    OUTLINE_MAX_BYTES = 512,
    HASH_DIGITS = 12,
};

enum outcome { NOT_DEMANGLED, DEMANGLED, TOO_LONG };

struct sink {
    GString *text;
    size_t limit;
    jmp_buf full;
};

/* The demangler cannot be told to stop. Its callback interface works on the stack, so it can be left. */
static void append(const char *text, size_t size, void *context)
{
    struct sink *sink = context;
    size_t left = sink->limit - sink->text->len;
    g_string_append_len(sink->text, text, (gssize)MIN(size, left));
    if (size > left)
        longjmp(sink->full, 1);
}

/* Rust comes first, as its older symbols are also valid C++. */
static enum outcome print_symbol(struct sink *sink, const char *symbol, int options)
{
    if (setjmp(sink->full))
        return TOO_LONG;
    if (rust_demangle_callback(symbol, options, append, sink))
        return DEMANGLED;
    g_string_truncate(sink->text, 0);
    return cplus_demangle_v3_callback(symbol, options, append, sink) ? DEMANGLED : NOT_DEMANGLED;
}

static void print_tree(struct sink *sink, struct demangle_component *tree, int options)
{
    if (setjmp(sink->full) == 0)
        cplus_demangle_print_callback(options, tree, append, sink);
}

/* Puts `dots` for the template arguments of a name and of each scope around it. Parts of the tree are shared,
 * so `budget` counts the steps down. */
static void drop_arguments(struct demangle_component **slot, struct demangle_component *dots, size_t *budget)
{
    struct demangle_component *name = *slot;
    if (*budget == 0)
        return;
    --*budget;
    switch (name->type) {
    case DEMANGLE_COMPONENT_TYPED_NAME: /* the function that a local name is in */
    case DEMANGLE_COMPONENT_CONST_THIS:
    case DEMANGLE_COMPONENT_VOLATILE_THIS:
    case DEMANGLE_COMPONENT_REFERENCE_THIS:
    case DEMANGLE_COMPONENT_RVALUE_REFERENCE_THIS:
    case DEMANGLE_COMPONENT_TAGGED_NAME:
        *slot = name->u.s_binary.left;
        drop_arguments(slot, dots, budget);
        break;
    case DEMANGLE_COMPONENT_TEMPLATE:
        drop_arguments(&name->u.s_binary.left, dots, budget);
        name->u.s_binary.right = dots;
        break;
    case DEMANGLE_COMPONENT_QUAL_NAME:
    case DEMANGLE_COMPONENT_LOCAL_NAME:
        drop_arguments(&name->u.s_binary.left, dots, budget);
        drop_arguments(&name->u.s_binary.right, dots, budget);
        break;
    default:
        break;
    }
}

/* The scopes and the function's own name, which the start of the whole text may lack. */
static void print_outline(struct sink *sink, const char *symbol, int options)
{
    void *memory = NULL;
    struct demangle_component dots = {0}, *tree = cplus_demangle_v3_components(symbol, options, &memory);
    if (tree && cplus_demangle_fill_name(&dots, LEFT_OUT, (int)strlen(LEFT_OUT))) {
        drop_arguments(&tree, &dots, &(size_t){OUTLINE_MAX_BYTES});
        g_string_truncate(sink->text, 0);
        print_tree(sink, tree, options);
    }
    free(memory);
}

char *demangle_symbol(const char *symbol)
{
    int options = DMGL_ANSI;
    if (g_str_has_prefix(symbol, "_Z") && strlen(symbol) <= LONGEST_DEEP_SYMBOL)
        options |= DMGL_NO_RECURSE_LIMIT;
    struct sink sink = {.text = g_string_new(NULL), .limit = DEMANGLE_MAX_BYTES};
    enum outcome outcome = print_symbol(&sink, symbol, options | DMGL_PARAMS);
    if (outcome == TOO_LONG) {
        sink.limit = OUTLINE_MAX_BYTES;
        g_string_truncate(sink.text, sink.limit);
        print_outline(&sink, symbol, options);
        g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, symbol, -1);
        g_string_append_printf(sink.text, "(" LEFT_OUT " #%.*s)", HASH_DIGITS, hash);
    }
    return g_string_free(sink.text, outcome == NOT_DEMANGLED);
}

#include "decoder/symbols/prototype_reader.h"

#include "decoder/base/compare.h"
#include "decoder/symbols/die.h"
#include "decoder/symbols/value_types.h"

enum { MAX_PARAMETERS = 256 };

struct stated_location {
    enum entry_knowledge knowledge;
    struct value_storage storage;
};

static Dwarf_Die origin_of(Dwarf_Die die)
{
    for (unsigned steps = 0; steps < DIE_MAX_STEPS && die_follow(&die, DW_AT_abstract_origin);)
        steps++;
    return die;
}

static Dwarf_Die root_of(Dwarf_Die die)
{
    dwarf_diecu(&die, &die, NULL, NULL);
    return die;
}

static bool is_made_by(Dwarf_Die *function, const char *compiler)
{
    Dwarf_Die root = root_of(*function);
    Dwarf_Attribute attribute;
    const char *producer = dwarf_formstring(dwarf_attr(&root, DW_AT_producer, &attribute));
    return producer && strstr(producer, compiler);
}

/* A build with line tables alone names its functions, and has no type at all. Nor has assembly code. */
static bool is_described(Dwarf_Die *function, const GArray *entries)
{
    Dwarf_Attribute attribute;
    if (is_made_by(function, "GNU AS"))
        return false;
    if (entries->len > 0 || die_attribute(function, DW_AT_prototyped, &attribute) ||
        die_attribute(function, DW_AT_type, &attribute))
        return true;
    Dwarf_Die root = root_of(origin_of(*function)), child;
    for (int end = dwarf_child(&root, &child); !end; end = dwarf_siblingof(&child, &child))
        if (dwarf_tag(&child) == DW_TAG_base_type)
            return true;
    return false;
}

/* Returns whether more may follow them, as in printf. */
static bool gather_parameters(Dwarf_Die *parent, GArray *entries)
{
    bool is_variadic = false;
    Dwarf_Die child;
    for (int end = dwarf_child(parent, &child); !end && entries->len < MAX_PARAMETERS;
         end = dwarf_siblingof(&child, &child)) {
        int tag = dwarf_tag(&child);
        if (tag == DW_TAG_formal_parameter)
            g_array_append_val(entries, child);
        else if (tag == DW_TAG_GNU_formal_parameter_pack && dwarf_tag(parent) == DW_TAG_subprogram)
            gather_parameters(&child, entries);
        is_variadic |= tag == DW_TAG_unspecified_parameters;
    }
    return is_variadic;
}

static int compare_origins(const void *first, const void *second)
{
    return COMPARE((uintptr_t)origin_of(*(const Dwarf_Die *)first).addr,
                   (uintptr_t)origin_of(*(const Dwarf_Die *)second).addr);
}

static struct prototype *read_types(Dwarf_Die *function, GArray *entries, bool is_clone, struct names *names)
{
    bool is_variadic = gather_parameters(function, entries);
    if (!is_described(function, entries))
        return NULL;
    /* A clone lists the parameters that it has dropped last. */
    if (is_clone)
        g_array_sort(entries, compare_origins);
    struct prototype *prototype = g_new(struct prototype, 1);
    *prototype = (struct prototype){.parameters = g_array_new(false, false, sizeof(struct parameter)),
                                    .result.type = value_type_read(function, names),
                                    .is_variadic = is_variadic};
    for (size_t index = 0; index < entries->len; index++) {
        Dwarf_Die *entry = &g_array_index(entries, Dwarf_Die, index);
        Dwarf_Attribute attribute;
        const char *name = dwarf_formstring(die_attribute(entry, DW_AT_name, &attribute));
        struct parameter parameter = {
            .name = names_take(names, name ? g_strdup(name) : g_strdup_printf("arg%zu", index + 1)),
            .type = value_type_read(entry, names)};
        g_array_append_val(prototype->parameters, parameter);
    }
    return prototype;
}

static void forget_storage_from(struct prototype *prototype, size_t first)
{
    for (size_t index = first; index < prototype->parameters->len; index++)
        prototype_parameter(prototype, index)->storage.count = 0;
}

static bool is_c(int language)
{
    return language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 ||
           language == DW_LANG_C11;
}

/* Rust passes scalars as C does, and nothing else. A C definition in the old style gets a float as a double.
 */
static void place_by_convention(struct prototype *prototype, Dwarf_Die *function,
                                const struct processor *processor)
{
    bool is_rust = is_made_by(function, "rustc");
    if (die_number(function, DW_AT_calling_convention) > DW_CC_normal ||
        !(is_rust || is_made_by(function, "GNU C") || is_made_by(function, "GNU GIMPLE") ||
          is_made_by(function, "clang")))
        return;
    const struct value_type *result = &prototype->result.type;
    if (is_rust && result->kind != VALUE_VOID &&
        (!value_is_scalar(result) || result->size > sizeof(uint64_t)))
        return;
    if (processor->place_values)
        processor->place_values(prototype);
    Dwarf_Die root = root_of(origin_of(*function));
    Dwarf_Attribute attribute;
    bool is_old_style = is_c(dwarf_srclang(&root)) && !die_attribute(function, DW_AT_prototyped, &attribute);
    for (size_t index = 0; index < prototype->parameters->len; index++) {
        const struct value_type *type = &prototype_parameter(prototype, index)->type;
        if ((is_rust && (!value_is_scalar(type) || type->size > sizeof(uint64_t))) ||
            (is_old_style && type->kind == VALUE_FLOAT && type->size == sizeof(float)))
            forget_storage_from(prototype, index);
    }
}

/* Where a value's byte is, as one number; 0 if it is missing. */
static uint64_t byte_position(const struct value_storage *storage, uint64_t offset)
{
    for (const struct value_piece *piece = storage->pieces; piece < storage->pieces + storage->count;
         offset -= piece++->size) {
        if (offset < piece->size && piece->kind == PIECE_MISSING)
            return 0;
        if (offset < piece->size)
            return ((piece->kind == PIECE_STACK ? piece->number : piece->number << 8) + offset) << 2 |
                   piece->kind;
    }
    return 0;
}

static bool contradicts(const struct value_storage *stated, const struct value_storage *expected)
{
    uint64_t offset = 0;
    for (size_t index = 0; index < stated->count; offset += stated->pieces[index++].size) {
        uint64_t position = byte_position(stated, offset), wanted = byte_position(expected, offset);
        if (position && wanted && position != wanted)
            return true;
    }
    return false;
}

static bool is_in_register(const struct stated_location *stated, uint64_t number)
{
    for (size_t index = 0; index < stated->storage.count; index++)
        if (stated->storage.pieces[index].kind == PIECE_REGISTER &&
            stated->storage.pieces[index].number == number)
            return true;
    return false;
}

/* Where a function starts by assigning a constant or another parameter, its locations may tell only of that.
 */
static struct value_storage without_assigned(const struct stated_location *all, size_t count, size_t index,
                                             bool trusts_constants)
{
    struct value_storage storage = all[index].storage;
    for (struct value_piece *piece = storage.pieces; piece < storage.pieces + storage.count; piece++) {
        for (size_t other = 0; other < count && piece->kind == PIECE_REGISTER; other++)
            if (other != index && is_in_register(&all[other], piece->number))
                piece->kind = PIECE_MISSING;
        if (piece->kind == PIECE_CONSTANT && !trusts_constants)
            piece->kind = PIECE_MISSING;
    }
    return storage;
}

/* Such as "f.isra.0". Link-time optimisation renames functions that it leaves as they are. */
static bool names_clone(const char *symbol)
{
    for (const char *dot = symbol; dot && (dot = strchr(dot, '.')); dot++)
        if (g_ascii_isalpha(dot[1]) && !g_str_has_prefix(dot, ".lto_priv.") &&
            !g_str_has_prefix(dot, ".localalias") && !g_str_has_prefix(dot, ".llvm."))
            return true;
    return !symbol;
}

/* gcc changes a function's parameters only in a clone. Where its locations contradict the convention in any
 * other, as under ms_abi or with `register` at -O0, a fixed one may hold only after the prologue. */
static void choose_for_gcc(struct prototype *prototype, const struct stated_location *stated,
                           const char *symbol, bool is_contradicted)
{
    bool has_constants = symbol && strstr(symbol, ".constprop");
    if (is_contradicted)
        prototype->result.storage.count = 0;
    for (size_t index = 0; index < prototype->parameters->len; index++) {
        struct value_storage *storage = &prototype_parameter(prototype, index)->storage;
        if (is_contradicted)
            storage->count = 0;
        if (!storage->count && (names_clone(symbol) || stated[index].knowledge == ENTRY_LISTED))
            *storage = without_assigned(stated, prototype->parameters->len, index, has_constants);
    }
}

/* Optimised by LLVM, a local function may lose any parameter and its result, with no sign in its name. A
 * global one keeps its registers, but callers put nothing in those that it does not use. */
static void choose_for_llvm(struct prototype *prototype, const struct stated_location *stated, bool is_global,
                            bool is_contradicted)
{
    bool is_in_step = !is_contradicted;
    if (!is_global)
        prototype->result.storage.count = 0;
    for (size_t index = 0; index < prototype->parameters->len; index++) {
        struct parameter *parameter = prototype_parameter(prototype, index);
        bool is_in_frame = stated[index].knowledge == ENTRY_IN_FRAME;
        is_in_step &=
            is_global || (stated[index].knowledge != ENTRY_NOTHING && value_is_scalar(&parameter->type) &&
                          prototype->result.type.kind < VALUE_STRUCTURE);
        if (!is_in_frame || !is_in_step)
            parameter->storage = without_assigned(stated, prototype->parameters->len, index, false);
    }
}

static bool has_cfa_as_frame_base(Dwarf_Die *function)
{
    Dwarf_Attribute attribute;
    Dwarf_Op *operations;
    size_t count;
    return dwarf_getlocation(dwarf_attr(function, DW_AT_frame_base, &attribute), &operations, &count) == 0 &&
           count == 1 && operations->atom == DW_OP_call_frame_cfa;
}

struct prototype *prototype_read_definition(Dwarf_Die *function, struct function_facts facts,
                                            struct names *names)
{
    bool is_gcc = is_made_by(function, "GNU "), is_clone = is_gcc && names_clone(facts.symbol);
    g_autoptr(GArray) entries = g_array_new(false, false, sizeof(Dwarf_Die));
    struct prototype *prototype = read_types(function, entries, is_clone, names);
    if (!prototype)
        return NULL;
    if (!is_clone)
        place_by_convention(prototype, function, facts.entry.processor);
    facts.entry.frame_base_is_cfa = has_cfa_as_frame_base(function);
    g_autofree struct stated_location *stated = g_new0(struct stated_location, entries->len);
    bool is_contradicted = false;
    bool is_optimised = dwarf_hasattr(function, DW_AT_call_all_calls) ||
                        dwarf_hasattr(function, DW_AT_GNU_all_call_sites) || !is_made_by(function, "clang") ||
                        is_made_by(function, "rustc");
    for (size_t index = 0; index < entries->len; index++) {
        const struct parameter *parameter = prototype_parameter(prototype, index);
        stated[index].knowledge = entry_location_read(&facts.entry, &g_array_index(entries, Dwarf_Die, index),
                                                      parameter->type.size, &stated[index].storage);
        is_contradicted |= contradicts(&stated[index].storage, &parameter->storage);
        is_optimised |= stated[index].knowledge >= ENTRY_FIXED;
    }
    if (is_gcc)
        choose_for_gcc(prototype, stated, facts.symbol, is_contradicted);
    else if (is_optimised)
        choose_for_llvm(prototype, stated, facts.is_global, is_contradicted);
    return prototype;
}

void prototype_free(struct prototype *prototype)
{
    if (!prototype)
        return;
    for (size_t index = 0; index < prototype->parameters->len; index++)
        value_type_deinit(&prototype_parameter(prototype, index)->type);
    value_type_deinit(&prototype->result.type);
    g_array_unref(prototype->parameters);
    g_free(prototype);
}

#include "decoder/arch/x86_64/system_v.h"

#include "decoder/base/prototype.h"

enum { WORD = 8, MAX_WORDS = 2, INTEGER_ARGUMENTS = 6, VECTOR_ARGUMENTS = 8 };

const struct named_register system_v_integer_arguments[] = {{"rdi", 5}, {"rsi", 4}, {"rdx", 1}, {"rcx", 2},
                                                            {"r8", 8},  {"r9", 9},  {NULL, 0}};

/* Of two members in one word, the later class wins. */
enum word_class { CLASS_NONE, CLASS_VECTOR, CLASS_INTEGER };

struct classes {
    enum word_class words[MAX_WORDS];
    bool is_in_memory;
    bool has_x87, has_wide; /* a long double; that or an integer of two words */
};

struct position {
    unsigned integers, vectors;
    uint64_t stack;
};

static void mark(struct classes *classes, uint64_t offset, uint64_t size, enum word_class class)
{
    for (uint64_t word = offset / WORD; word < MAX_WORDS && word * WORD < offset + size; word++)
        classes->words[word] = MAX(classes->words[word], class);
}

static bool classify_part(struct classes *classes, const struct value_type *type, uint64_t offset)
{
    if (value_is_scalar(type)) {
        classes->has_wide |= type->size > WORD;
        classes->has_x87 |= type->size > WORD && type->kind == VALUE_FLOAT;
        classes->is_in_memory |= offset % type->size != 0;
        mark(classes, offset, type->size, type->kind == VALUE_FLOAT ? CLASS_VECTOR : CLASS_INTEGER);
        return true;
    }
    for (size_t index = 0; type->members && index < type->members->len; index++) {
        const struct value_member *member = &g_array_index(type->members, struct value_member, index);
        uint64_t start = offset + member->bit_offset / 8, step = MAX(member->type.size, 1);
        uint64_t span = type->kind == VALUE_ARRAY ? MIN(type->size, (uint64_t)MAX_WORDS * WORD) : 1;
        if (member->bit_count)
            mark(classes, start, (member->bit_offset % 8 + member->bit_count + 7) / 8, CLASS_INTEGER);
        for (uint64_t at = 0; !member->bit_count && at < span; at += step)
            if (!classify_part(classes, &member->type, start + at))
                return false;
    }
    return type->members != NULL;
}

static bool classify(struct classes *classes, const struct value_type *type)
{
    *classes = (struct classes){.is_in_memory = type->size > (uint64_t)MAX_WORDS * WORD};
    return classify_part(classes, type, 0);
}

static unsigned count_words(const struct classes *classes, enum word_class class)
{
    return (classes->words[0] == class) + (classes->words[1] == class);
}

static void place_in_registers(struct parameter *value, const struct classes *classes,
                               const struct named_register *integers, struct position *next)
{
    for (uint64_t word = 0; word * WORD < value->type.size; word++) {
        struct value_piece piece = {.kind = classes->words[word] ? PIECE_REGISTER : PIECE_MISSING,
                                    .size = MIN(WORD, value->type.size - word * WORD)};
        if (classes->words[word] == CLASS_INTEGER)
            piece.number = integers[next->integers++].number;
        else if (classes->words[word] == CLASS_VECTOR)
            piece.number = SYSTEM_V_XMM0 + next->vectors++;
        value->storage.pieces[value->storage.count++] = piece;
    }
}

static bool place_result(struct parameter *result, struct position *next)
{
    static const struct named_register integers[] = {{"rax", SYSTEM_V_RAX}, {"rdx", SYSTEM_V_RDX}};
    struct classes classes = {.is_in_memory = true};
    if (result->type.kind == VALUE_VOID)
        return true;
    if (result->type.kind != VALUE_INDIRECT && !classify(&classes, &result->type))
        return false;
    /* The caller passes the address to store it at, before all else. */
    next->integers += classes.is_in_memory;
    if (classes.is_in_memory)
        return true;
    if (classes.has_x87)
        return value_is_scalar(&result->type);
    place_in_registers(result, &classes, integers, &(struct position){0});
    return true;
}

static bool place_parameter(struct parameter *parameter, struct position *next)
{
    struct classes classes;
    if (parameter->type.kind == VALUE_INDIRECT) {
        if (next->integers < INTEGER_ARGUMENTS)
            next->integers++;
        else
            next->stack += WORD;
        return true;
    }
    if (!classify(&classes, &parameter->type))
        return false;
    if (!classes.is_in_memory && !classes.has_x87) {
        if (next->integers + count_words(&classes, CLASS_INTEGER) <= INTEGER_ARGUMENTS &&
            next->vectors + count_words(&classes, CLASS_VECTOR) <= VECTOR_ARGUMENTS) {
            place_in_registers(parameter, &classes, system_v_integer_arguments, next);
            return true;
        }
    }
    /* Compilers disagree on an __int128 on the stack, and DWARF does not say that a structure is packed. */
    if (classes.has_wide && (parameter->type.kind != VALUE_FLOAT))
        return false;
    next->stack += classes.has_wide ? next->stack % parameter->type.size : 0;
    parameter->storage = (struct value_storage){1, {{PIECE_STACK, next->stack, parameter->type.size}}};
    next->stack += (parameter->type.size + WORD - 1) / WORD * WORD;
    return true;
}

void system_v_place_values(struct prototype *prototype)
{
    struct position next = {0};
    bool is_known = place_result(&prototype->result, &next);
    for (size_t index = 0; is_known && index < prototype->parameters->len; index++)
        is_known = place_parameter(prototype_parameter(prototype, index), &next);
}

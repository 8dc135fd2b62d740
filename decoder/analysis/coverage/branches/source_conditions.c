#include "decoder/analysis/coverage/branches/source_conditions.h"

#include "decoder/symbols/ranges.h"

/* From a token to the next. */
struct stretch {
    uint64_t position; /* line << 32 | column */
    uint32_t clause;
    bool may_be_macro;
    bool has_exact_columns; /* compilers count those of a line that is not ASCII in different ways */
};

struct source_conditions {
    GArray *stretches;   /* struct stretch, in order */
    GByteArray *clauses; /* enum source_condition; the first stays empty, for the braces */
};

struct open_clause {
    uint32_t number; /* 0: the next token starts one */
    uint32_t depth;  /* of parentheses */
    bool is_head;
};

struct clause_reader {
    struct source_conditions *conditions;
    bool is_rust;
    struct open_clause clause;
    GArray *outer; /* struct open_clause: one for each open brace */
};

static bool is_sign(const struct source_token *token, char sign)
{
    return token && token->size == 1 && *token->text == sign;
}

static bool has_small_letter(const struct source_token *token)
{
    for (uint32_t i = 0; i < token->size; i++)
        if (g_ascii_islower(token->text[i]))
            return true;
    return false;
}

/* All the code of a macro has the position of its name. */
static bool may_be_macro(const struct source_token *token, const struct source_token *next,
                         bool starts_clause)
{
    if (!source_token_is_word(token) ||
        source_token_is_among(
            token,
            " return break continue try catch throw new delete typeid va_arg co_await co_yield co_return "))
        return false;
    return is_sign(next, '(') || !has_small_letter(token) ||
           (starts_clause && (is_sign(next, ';') || is_sign(next, '{')));
}

static unsigned conditions_of(const struct clause_reader *reader, const struct source_token *token,
                              const struct source_token *next)
{
    if (source_token_is_among(token, reader->is_rust ? " && || " : " && || and or "))
        return SOURCE_MAY_BRANCH | SOURCE_SHORT_CIRCUITS;
    if (source_token_is_among(token,
                              reader->is_rust ? " ? if while for match else => " : " ? if while for switch "))
        return SOURCE_MAY_BRANCH;
    return reader->is_rust && source_token_is_word(token) && is_sign(next, '!') ? SOURCE_MAY_BRANCH : 0;
}

/* Braces within an expression, as of a lambda or in `c ? T{1} : T{2}`, only interrupt its clause. */
static void pass_brace(struct clause_reader *reader, const struct source_token *token,
                       const struct source_token *next)
{
    struct open_clause outer = reader->clause;
    reader->clause = (struct open_clause){0};
    if (is_sign(token, '{')) {
        g_array_append_val(reader->outer, outer);
    } else if (reader->outer->len > 0) {
        outer = g_array_index(reader->outer, struct open_clause, reader->outer->len - 1);
        g_array_set_size(reader->outer, reader->outer->len - 1);
        if (outer.depth > 0 || (next && !source_token_is_word(next) && !is_sign(next, '{')))
            reader->clause = outer;
    }
}

static struct stretch pass_token(struct clause_reader *reader, const struct source_token *token,
                                 const struct source_token *next)
{
    struct open_clause *clause = &reader->clause;
    GByteArray *clauses = reader->conditions->clauses;
    bool starts_head = !reader->is_rust && source_token_is_among(token, " if while for switch ");
    bool starts_clause = !clause->number || starts_head;
    if (starts_clause) {
        *clause = (struct open_clause){.number = clauses->len, .is_head = starts_head};
        g_byte_array_append(clauses, &(uint8_t){0}, 1);
    }
    clauses->data[clause->number] |= conditions_of(reader, token, next);
    struct stretch stretch = {.clause = clause->number,
                              .may_be_macro = !reader->is_rust && may_be_macro(token, next, starts_clause)};
    clause->depth += is_sign(token, '(');
    clause->depth -= is_sign(token, ')') && clause->depth > 0;
    if (clause->depth == 0 && is_sign(token, clause->is_head ? ')' : ';'))
        clause->number = 0;
    return stretch;
}

struct source_conditions *source_conditions_new(const GPtrArray *lines, enum source_language language)
{
    g_autoptr(GArray) tokens = source_tokens_cut(lines, language);
    g_autoptr(GArray) outer = g_array_new(FALSE, FALSE, sizeof(struct open_clause));
    struct source_conditions *conditions = g_new(struct source_conditions, 1);
    conditions->stretches = g_array_sized_new(FALSE, FALSE, sizeof(struct stretch), tokens->len);
    conditions->clauses = g_byte_array_append(g_byte_array_new(), &(uint8_t){0}, 1);
    struct clause_reader reader = {
        .conditions = conditions, .is_rust = language == LANGUAGE_RUST, .outer = outer};
    bool is_ascii = true;
    for (guint i = 0; i < tokens->len; i++) {
        const struct source_token *token = &g_array_index(tokens, struct source_token, i),
                                  *next = i + 1 < tokens->len ? token + 1 : NULL;
        struct stretch stretch = {0};
        if (is_sign(token, '{') || is_sign(token, '}'))
            pass_brace(&reader, token, next);
        else
            stretch = pass_token(&reader, token, next);
        /* gcc gives the jump of `for (int x : {1, 2})` to the closing brace. */
        if (is_sign(token, '}') && reader.clause.is_head)
            stretch.clause = reader.clause.number;
        if (i == 0 || token[-1].line != token->line)
            is_ascii = g_str_is_ascii(lines->pdata[token->line - 1]);
        stretch.position = (uint64_t)token->line << 32 | token->column;
        stretch.has_exact_columns = is_ascii;
        g_array_append_val(conditions->stretches, stretch);
    }
    return conditions;
}

void source_conditions_free(void *pointer)
{
    struct source_conditions *conditions = pointer;
    if (!conditions)
        return;
    g_array_unref(conditions->stretches);
    g_byte_array_unref(conditions->clauses);
    g_free(conditions);
}

unsigned source_conditions_at(const struct source_conditions *conditions, uint32_t line, uint32_t column)
{
    if (!conditions)
        return SOURCE_MAY_BRANCH;
    const struct stretch *stretches = (const struct stretch *)conditions->stretches->data;
    uint64_t start = (uint64_t)line << 32;
    size_t first = addresses_up_to(conditions->stretches, start),
           end = addresses_up_to(conditions->stretches, start | UINT32_MAX);
    size_t at = addresses_up_to(conditions->stretches, start | column);
    /* No token starts there if the position is another file's, by #line, or the text is not what was built.
     */
    if (first == end)
        return SOURCE_MAY_BRANCH;
    if (at > first && stretches[first].has_exact_columns) {
        first = at - 1;
        end = at;
    }
    unsigned found = 0;
    for (size_t i = first; i < end; i++)
        found |= conditions->clauses->data[stretches[i].clause] |
                 (stretches[i].may_be_macro ? SOURCE_MAY_BRANCH : 0);
    return found;
}

bool source_conditions_reach(const struct source_conditions *conditions, uint32_t line, uint32_t column,
                             uint32_t other_line)
{
    size_t at = conditions
                    ? addresses_up_to(conditions->stretches, (uint64_t)line << 32 | (column ?: UINT32_MAX))
                    : 0;
    if (at == 0)
        return other_line > line;
    const struct stretch *stretches = (const struct stretch *)conditions->stretches->data;
    for (size_t i = addresses_up_to(conditions->stretches, (uint64_t)other_line << 32);
         i < conditions->stretches->len && stretches[i].position >> 32 == other_line; i++)
        if (stretches[i].clause == stretches[at - 1].clause)
            return true;
    return false;
}

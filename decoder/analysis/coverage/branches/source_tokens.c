#include "decoder/analysis/coverage/branches/source_tokens.h"

#include <string.h>

enum { LONGEST_RAW_DELIMITER = 16 };

struct cutter {
    GArray *tokens;
    bool is_rust;
    bool is_in_directive;
    char closer[LONGEST_RAW_DELIMITER + 3]; /* what ends the comment or literal that is open, if one is */
    bool has_escapes;
};

enum source_language source_language_of(const char *path)
{
    const char *dot = strrchr(path, '.');
    struct source_token extension = {.text = dot ? dot + 1 : "", .size = dot ? (uint32_t)strlen(dot + 1) : 0};
    if (source_token_is_among(&extension, " c h cc hh cpp hpp cxx hxx c++ h++ C H inl ipp tpp tcc cppm "))
        return LANGUAGE_C;
    return source_token_is_among(&extension, " rs ") ? LANGUAGE_RUST : LANGUAGE_OTHER;
}

bool source_token_is_among(const struct source_token *token, const char *words)
{
    for (const char *next = words; token->size && (next = strchr(next, *token->text)); next++)
        if (next > words && next[-1] == ' ' && strncmp(next, token->text, token->size) == 0 &&
            next[token->size] == ' ')
            return true;
    return false;
}

static void open_until(struct cutter *cutter, const char *closer, bool has_escapes)
{
    g_strlcpy(cutter->closer, closer, sizeof cutter->closer);
    cutter->has_escapes = has_escapes;
}

static const char *skip_open_text(struct cutter *cutter, const char *next)
{
    for (size_t size = strlen(cutter->closer); *next;
         next += 1 + (cutter->has_escapes && *next == '\\' && next[1])) {
        if (strncmp(next, cutter->closer, size) == 0) {
            *cutter->closer = 0;
            return next + size;
        }
    }
    return next;
}

/* R"x(...)x" and r#"..."#. Returns what follows the opening, or NULL if `word` starts no such literal. */
static const char *open_raw_string(struct cutter *cutter, const struct source_token *word)
{
    const char *next = word->text + word->size;
    if (!source_token_is_among(word, cutter->is_rust ? " r br cr " : " R LR uR UR u8R ") ||
        (!cutter->is_rust && *next++ != '"'))
        return NULL;
    size_t size = cutter->is_rust ? strspn(next, "#") : strcspn(next, "(");
    if (size > LONGEST_RAW_DELIMITER || next[size] != (cutter->is_rust ? '"' : '('))
        return NULL;
    g_autofree char *closer = g_strdup_printf(cutter->is_rust ? "\"%.*s" : ")%.*s\"", (int)size, next);
    open_until(cutter, closer, false);
    return next + size + 1;
}

/* Rust's 'a is a lifetime, and 'a' a character. */
static bool opens_character(const struct cutter *cutter, const char *quote)
{
    return !cutter->is_rust || quote[1] == '\\' || (quote[1] && *g_utf8_next_char(quote + 1) == '\'');
}

static size_t token_size(const struct cutter *cutter, const char *text)
{
    size_t size = 0;
    while (g_ascii_isalnum(text[size]) || text[size] == '_' ||
           (text[size] == '\'' && g_ascii_isdigit(*text) && !cutter->is_rust))
        size++;
    bool is_pair = strncmp(text, "&&", 2) == 0 || strncmp(text, "||", 2) == 0 ||
                   strncmp(text, "=>", 2) == 0 || strncmp(text, "!=", 2) == 0;
    return size ? size : is_pair ? 2 : 1;
}

static const char *cut_token(struct cutter *cutter, struct source_token token)
{
    token.size = (uint32_t)token_size(cutter, token.text);
    if (!cutter->is_in_directive)
        g_array_append_val(cutter->tokens, token);
    if (*token.text == '"' || (*token.text == '\'' && opens_character(cutter, token.text)))
        open_until(cutter, *token.text == '"' ? "\"" : "'", true);
    return open_raw_string(cutter, &token) ?: token.text + token.size;
}

static void cut_line(struct cutter *cutter, const char *line, uint32_t number)
{
    cutter->is_in_directive |= !cutter->is_rust && !*cutter->closer && line[strspn(line, " \t")] == '#';
    for (const char *next = line; *next && (*cutter->closer || strncmp(next, "//", 2) != 0);) {
        if (*cutter->closer) {
            next = skip_open_text(cutter, next);
        } else if (strncmp(next, "/*", 2) == 0) {
            open_until(cutter, "*/", false);
            next += 2;
        } else if (g_ascii_isspace(*next)) {
            next++;
        } else {
            next = cut_token(
                cutter,
                (struct source_token){.text = next, .line = number, .column = (uint32_t)(next - line) + 1});
        }
    }
    if (g_str_has_suffix(line, "\\"))
        return;
    /* An apostrophe in text that "#if 0" leaves out must not swallow the rest of the file. */
    if (cutter->has_escapes && (!cutter->is_rust || *cutter->closer == '\''))
        *cutter->closer = 0;
    cutter->is_in_directive &= *cutter->closer != 0;
}

GArray *source_tokens_cut(const GPtrArray *lines, enum source_language language)
{
    struct cutter cutter = {.tokens = g_array_new(FALSE, FALSE, sizeof(struct source_token)),
                            .is_rust = language == LANGUAGE_RUST};
    for (guint i = 0; i < lines->len; i++)
        cut_line(&cutter, lines->pdata[i], i + 1);
    return cutter.tokens;
}

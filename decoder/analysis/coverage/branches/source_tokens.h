/* Cuts C, C++ or Rust into the few kinds of token that show where a condition can be. Comments and the
 * preprocessor's directives give none. Any text gives some result. */
#ifndef DECODER_ANALYSIS_COVERAGE_BRANCHES_SOURCE_TOKENS_H
#define DECODER_ANALYSIS_COVERAGE_BRANCHES_SOURCE_TOKENS_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum source_language { LANGUAGE_OTHER, LANGUAGE_C, LANGUAGE_RUST };

/* By the file's name. */
enum source_language source_language_of(const char *path);

struct source_token {
    const char *text; /* within its line; of a literal, only the opening quote */
    uint32_t size;
    uint32_t line, column; /* from 1, in bytes */
};

/* struct source_token, in order. `lines` holds strings, and must outlast the result, which the caller unrefs.
 */
GArray *source_tokens_cut(const GPtrArray *lines, enum source_language language);

static inline bool source_token_is_word(const struct source_token *token)
{
    return g_ascii_isalpha(*token->text) || *token->text == '_';
}

/* `words` has a blank before and after each. */
bool source_token_is_among(const struct source_token *token, const char *words);

#endif

#include "decoder/base/problems.h"

#include <stdarg.h>

/* Notes have the lower limit, so that they cannot crowd out the reason for an incomplete report. */
enum { NOTE_LIMIT = 500, LOSS_LIMIT = 1000 };

void problems_init(struct problems *problems)
{
    *problems = (struct problems){
        .complete = true,
        .texts = g_ptr_array_new_with_free_func(g_free),
        .seen = g_hash_table_new(g_str_hash, g_str_equal),
    };
    g_mutex_init(&problems->lock);
}

void problems_deinit(struct problems *problems)
{
    for (unsigned bit = 0; bit < PROBLEMS_CONTENT_BITS; bit++)
        g_free(problems->first_loss[bit]);
    g_hash_table_unref(problems->seen);
    g_ptr_array_unref(problems->texts);
    g_mutex_clear(&problems->lock);
}

void problems_swap(struct problems *a, struct problems *b)
{
    char spare[offsetof(struct problems, lock)];
    memcpy(spare, a, sizeof spare);
    memcpy(a, b, sizeof spare);
    memcpy(b, spare, sizeof spare);
}

static void remove_note(struct problems *problems, const char *text)
{
    unsigned index;
    if (g_hash_table_contains(problems->seen, text) &&
        g_ptr_array_find_with_equal_func(problems->texts, text, g_str_equal, &index) &&
        index >= problems->loss_count) {
        g_hash_table_remove(problems->seen, text);
        g_ptr_array_remove_index(problems->texts, index);
    }
}

static void add(struct problems *problems, bool is_loss, unsigned contents, char *text)
{
    g_mutex_lock(&problems->lock);
    for (unsigned bit = 0; bit < PROBLEMS_CONTENT_BITS; bit++)
        if (contents >> bit & 1 && !problems->first_loss[bit])
            problems->first_loss[bit] = g_strdup(text);
    if (is_loss)
        remove_note(problems, text);
    problems->complete &= !is_loss;
    if (g_hash_table_contains(problems->seen, text)) {
        g_free(text);
    } else if (problems->texts->len >= (is_loss ? LOSS_LIMIT : NOTE_LIMIT)) {
        problems->left_out++;
        g_free(text);
    } else {
        g_hash_table_add(problems->seen, text);
        g_ptr_array_insert(problems->texts, is_loss ? (int)problems->loss_count++ : -1, text);
    }
    g_mutex_unlock(&problems->lock);
}

void problems_add_loss(struct problems *problems, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    add(problems, true, ~0U, g_strdup_vprintf(format, values));
    va_end(values);
}

void problems_add_loss_in(struct problems *problems, unsigned contents, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    add(problems, true, contents, g_strdup_vprintf(format, values));
    va_end(values);
}

const char *problems_loss_in(const struct problems *problems, unsigned contents)
{
    for (unsigned bit = 0; bit < PROBLEMS_CONTENT_BITS; bit++)
        if (contents >> bit & 1 && problems->first_loss[bit])
            return problems->first_loss[bit];
    return NULL;
}

void problems_add_note(struct problems *problems, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    add(problems, false, 0, g_strdup_vprintf(format, values));
    va_end(values);
}

void problems_withdraw_note(struct problems *problems, const char *text)
{
    g_mutex_lock(&problems->lock);
    remove_note(problems, text);
    g_mutex_unlock(&problems->lock);
}

#include "decoder/cli/arguments.h"

#include "decoder/base/text.h"
#include "decoder/base/units.h"

/* Not getopt or GOption: neither can name the nearest flag, and getopt takes abbreviations, which a flag
 * added later would break. */

struct value {
    GPtrArray *texts; /* NULL-terminated */
    const char *last;
    uint64_t number;
};

static const struct flag help_flag = {"help", FLAG_SWITCH, NULL, "Show this help", 'h'};

static GPtrArray *flags_without(const struct command *command, const char *left_out)
{
    GPtrArray *flags = g_ptr_array_new();
    for (size_t table = 0; table < COMMAND_MAX_FLAG_TABLES; table++) {
        for (const struct flag *flag = command->flags[table]; flag && flag->name; flag++)
            if (g_strcmp0(flag->name, left_out) != 0)
                g_ptr_array_add(flags, (void *)flag);
    }
    g_ptr_array_add(flags, (void *)&help_flag);
    return flags;
}

GPtrArray *arguments_flags_of(const struct command *command)
{
    return flags_without(command, command->refused_flag);
}

static void value_free(void *data)
{
    struct value *value = data;
    g_ptr_array_unref(value->texts);
    g_free(value);
}

static bool parse_choice(const struct flag *flag, const char *text, struct value *value, struct error *error)
{
    g_auto(GStrv) words = g_strsplit(flag->value, "|", -1);
    for (value->number = 0; words[value->number]; value->number++) {
        if (g_ascii_strcasecmp(words[value->number], text) == 0) {
            value->last = g_intern_string(words[value->number]);
            return true;
        }
    }
    const char *nearest = text_nearest(text, (const char *const *)words);
    g_autofree char *all = g_strjoinv(", ", words);
    if (nearest)
        return error_set(error, "--%s has no '%s'; did you mean '%s'? It takes %s", flag->name, text, nearest,
                         all);
    return error_set(error, "--%s has no '%s'; it takes %s", flag->name, text, all);
}

static bool parse_value(const struct flag *flag, const char *text, struct value *value, struct error *error)
{
    value->last = text;
    switch (flag->kind) {
    case FLAG_CHOICE:
        return parse_choice(flag, text, value, error);
    case FLAG_NUMBER:
        return g_ascii_string_to_unsigned(text, 10, 0, UINT32_MAX, &value->number, NULL) ||
               error_set(error, "--%s takes a whole number below 2^32, not '%s'", flag->name, text);
    case FLAG_SIZE:
        return units_parse_size(text, &value->number) ||
               error_set(error, "--%s takes a size such as 4096, 512K or 1.5M, not '%s'", flag->name, text);
    case FLAG_DURATION:
        return units_parse_duration(text, &value->number) ||
               error_set(error, "--%s takes a time such as 20us, 1.5s or 2m, not '%s'", flag->name, text);
    default:
        return true;
    }
}

static bool store(struct arguments *arguments, const struct flag *flag, const char *text, struct error *error)
{
    struct value *value = g_hash_table_lookup(arguments->values, flag->name);
    if (!value) {
        value = g_new0(struct value, 1);
        value->texts = g_ptr_array_new();
        g_ptr_array_add(value->texts, NULL);
        g_hash_table_insert(arguments->values, (void *)flag->name, value);
    }
    g_ptr_array_insert(value->texts, (int)value->texts->len - 1, (void *)text);
    return parse_value(flag, text, value, error);
}

/* Sets `attached` to the value within the word, as in --top=5 or -oFILE. */
static const struct flag *find_flag(const GPtrArray *flags, const char *word, const char **attached)
{
    size_t length = strcspn(word, "=");
    for (unsigned index = 0; index < flags->len; index++) {
        const struct flag *flag = g_ptr_array_index(flags, index);
        if (length == strlen(flag->name) + 2 && word[1] == '-' &&
            !strncmp(word + 2, flag->name, length - 2)) {
            *attached = word[length] ? word + length + 1 : NULL;
            return flag;
        }
        if (word[1] == flag->letter && (!word[2] || flag->kind != FLAG_SWITCH)) {
            *attached = word[2] ? word + 2 : NULL;
            return flag;
        }
    }
    return NULL;
}

static bool refuse_flag(const struct command *command, const char *word, struct error *error)
{
    g_autoptr(GPtrArray) flags = arguments_flags_of(command);
    g_autofree const char **names = g_new0(const char *, flags->len + 1);
    for (unsigned index = 0; index < flags->len; index++)
        names[index] = ((const struct flag *)g_ptr_array_index(flags, index))->name;
    g_autofree char *typed = g_strndup(word, strcspn(word, "="));
    const char *nearest = text_nearest(typed + strspn(typed, "-"), names);
    if (nearest)
        return error_set(error, "%s has no flag %s; did you mean --%s?", command->name, typed, nearest);
    return error_set(error, "%s has no flag %s; see libtrace %s --help", command->name, typed, command->name);
}

/* Moves `*words` on to the flag's value where that is a word of its own. */
static bool parse_flag(struct arguments *arguments, const char *const **words, struct error *error)
{
    g_autoptr(GPtrArray) flags = flags_without(arguments->command, NULL);
    const char *text;
    const struct flag *flag = find_flag(flags, **words, &text);
    if (!flag)
        return refuse_flag(arguments->command, **words, error);
    if (flag->kind == FLAG_SWITCH)
        return text ? error_set(error, "--%s takes no value", flag->name) : store(arguments, flag, "", error);
    if (!text && !(text = *++*words))
        return error_set(error, "--%s needs a value: %s", flag->name, flag->value);
    return store(arguments, flag, text, error);
}

bool arguments_parse(struct arguments *arguments, const struct command *command, const char *const *words,
                     struct error *error)
{
    const char **operands = g_new0(const char *, g_strv_length((char **)words) + 1);
    *arguments = (struct arguments){
        .command = command,
        .operands = operands,
        .values = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, value_free),
    };
    for (bool flags_ended = false; *words; words++) {
        const char *word = *words;
        if (flags_ended || word[0] != '-' || !word[1]) {
            operands[arguments->operand_count++] = word;
            flags_ended |= command->operands_end_flags;
        } else if (strcmp(word, "--") == 0) {
            flags_ended = true;
        } else if (!parse_flag(arguments, &words, error)) {
            return false;
        }
    }
    return true;
}

void arguments_deinit(struct arguments *arguments)
{
    g_free((void *)arguments->operands);
    g_hash_table_unref(arguments->values);
}

bool arguments_has(const struct arguments *arguments, const char *name)
{
    return g_hash_table_contains(arguments->values, name);
}

const char *arguments_text(const struct arguments *arguments, const char *name, const char *fallback)
{
    const struct value *value = g_hash_table_lookup(arguments->values, name);
    return value ? value->last : fallback;
}

const char *const *arguments_list(const struct arguments *arguments, const char *name)
{
    static const char *const none[] = {NULL};
    const struct value *value = g_hash_table_lookup(arguments->values, name);
    return value ? (const char *const *)value->texts->pdata : none;
}

uint64_t arguments_number(const struct arguments *arguments, const char *name, uint64_t fallback)
{
    const struct value *value = g_hash_table_lookup(arguments->values, name);
    return value ? value->number : fallback;
}

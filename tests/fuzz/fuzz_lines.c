/* The readers of single lines. Each gets every line of the input: git's diff, /proc/PID/smaps, a value of
 * each setting, and a list of globs with a symbol to match. */
#include <stdlib.h>

#include "decoder/analysis/coverage/git_changes.h"
#include "decoder/base/text.h"
#include "recorder/base/function_name.h"
#include "recorder/base/settings.h"
#include "recorder/base/smaps.h"
#include "recorder/base/typed_text.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void read_as_diff(const GPtrArray *lines)
{
    struct git_changes changes;
    git_changes_init(&changes);
    struct diff_reader reader = {.changes = &changes};
    for (guint index = 0; index < lines->len; index++) {
        g_autofree char *line = g_strdup(lines->pdata[index]);
        git_changes_read_diff_line(&reader, line);
    }
    git_changes_deinit(&changes);
}

static void read_as_smaps(const GPtrArray *lines)
{
    struct smaps_parser parser = {0};
    for (guint index = 0; index < lines->len; index++)
        if (smaps_take_line(&parser, lines->pdata[index]))
            smaps_area_has_pages(&parser.area);
}

static void read_as_settings(const char *line)
{
    char complaint[SETTING_COMPLAINT_SIZE];
    for (enum setting setting = 0; setting < SETTING_COUNT; setting++) {
        struct settings settings = settings_default();
        settings_set(&settings, setting, line, complaint);
    }
}

/* The buffers have exactly the sizes that function_name.h asks for. */
static void match(const char *list, const char *function)
{
    if (*function && function_name_symbol_length(function) > strlen(function))
        abort();
    g_autofree char *short_name = g_malloc(strlen(function) + FUNCTION_NAME_GROWTH);
    function_name_shorten(function, short_name);
    g_autofree char *scratch = g_malloc(strlen(short_name) + 1);
    for (struct typed_glob glob; typed_next_glob(&list, &glob);) {
        g_autofree char *text = g_strndup(glob.text, glob.size);
        function_name_matches(text, function, short_name, scratch);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GPtrArray) lines = text_split_lines(data, size);
    read_as_diff(lines);
    read_as_smaps(lines);
    for (guint index = 0; index < lines->len; index++) {
        read_as_settings(lines->pdata[index]);
        match(lines->pdata[index], lines->pdata[(index + 1) % lines->len]);
    }
    return 0;
}

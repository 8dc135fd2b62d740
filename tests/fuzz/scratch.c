#include "tests/fuzz/scratch.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>

#include "decoder/cli/arguments.h"
#include "decoder/cli/commands.h"

char *scratch_open(void)
{
    g_unsetenv("DEBUGINFOD_URLS");
    char *folder = g_dir_make_tmp("libtrace-fuzz-XXXXXX", NULL);
    if (!folder || !g_file_test(FIXTURES, G_FILE_TEST_IS_DIR))
        abort();
    return folder;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *position)
{
    (void)status, (void)type, (void)position;
    return remove(path);
}

void scratch_close(char *folder)
{
    nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
    g_free(folder);
}

void scratch_write(const char *folder, const char *name, const void *bytes, size_t size)
{
    g_autofree char *path = g_build_filename(folder, name, NULL), *parent = g_path_get_dirname(path);
    if (g_mkdir_with_parents(parent, 0700) != 0 ||
        !g_file_set_contents_full(path, size ? bytes : "", (gssize)size, G_FILE_SET_CONTENTS_NONE, 0600,
                                  NULL))
        abort();
}

int scratch_run_command(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    g_autofree char *line = g_strdup_vprintf(format, values);
    va_end(values);
    g_auto(GStrv) words = g_strsplit(line, " ", 0);
    struct error error;
    struct arguments arguments;
    const struct command *command = commands_find(words[0], &error);
    if (!command || !arguments_parse(&arguments, command, (const char *const *)words + 1, &error))
        abort();
    int status = command->run(&arguments, &error);
    arguments_deinit(&arguments);
    return status;
}

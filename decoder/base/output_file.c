#include "decoder/base/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *volatile unfinished_path;

void output_file_remove_unfinished(void)
{
    if (unfinished_path)
        unlink(unfinished_path);
}

static void remove_unfinished_file(int signal_number)
{
    output_file_remove_unfinished();
    raise(signal_number);
}

static void remove_on_signals(const char *path)
{
    static const int endings[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGABRT};
    const struct sigaction removal = {.sa_handler = remove_unfinished_file, .sa_flags = SA_RESETHAND};
    unfinished_path = path;
    for (size_t index = 0; index < G_N_ELEMENTS(endings); index++) {
        struct sigaction current;
        if (sigaction(endings[index], NULL, &current) == 0 && current.sa_handler == SIG_DFL)
            sigaction(endings[index], &removal, NULL);
    }
    /* A file size limit then fails the write, which is reported, instead of ending the process. */
    signal(SIGXFSZ, SIG_IGN);
}

static FILE *open_temporary(struct output_file *file, mode_t mode)
{
    char *path = g_strconcat(file->path, ".XXXXXX", NULL);
    int descriptor = g_mkstemp_full(path, O_WRONLY | O_CLOEXEC, (int)mode);
    if (descriptor < 0) {
        g_free(path);
        return NULL;
    }
    file->temporary_path = path;
    remove_on_signals(path);
    return fdopen(descriptor, "w");
}

bool output_file_open(struct output_file *file, const char *path, struct error *error)
{
    *file = (struct output_file){.path = g_strdup(path)};
    struct stat status;
    if (strcmp(path, "-") == 0) {
        file->stream = stdout;
    } else if (stat(path, &status) != 0) {
        file->stream = open_temporary(file, 0666);
    } else if (!S_ISREG(status.st_mode) || g_str_has_prefix(path, "/dev/std")) {
        file->stream = fopen(path, "we");
    } else {
        /* Replace what a link points to, not the link. */
        char resolved[PATH_MAX];
        if (realpath(path, resolved)) {
            g_free(file->path);
            file->path = g_strdup(resolved);
        }
        file->stream = open_temporary(file, status.st_mode & 0777);
    }
    if (file->stream)
        return true;
    error_set(error, "cannot write %s: %s", path, g_strerror(errno));
    output_file_discard(file);
    return false;
}

bool output_file_commit(struct output_file *file, struct error *error)
{
    bool written = fflush(file->stream) == 0 && !ferror(file->stream);
    if (written && file->stream != stdout)
        written = fclose(g_steal_pointer(&file->stream)) == 0;
    if (written && file->temporary_path)
        written = rename(file->temporary_path, file->path) == 0;
    if (written) {
        unfinished_path = NULL;
        g_clear_pointer(&file->temporary_path, g_free);
    } else {
        error_set(error, "cannot write %s: %s", file->stream == stdout ? "the output" : file->path,
                  g_strerror(errno));
    }
    output_file_discard(file);
    return written;
}

void output_file_discard(struct output_file *file)
{
    if (file->stream && file->stream != stdout)
        fclose(file->stream);
    if (file->temporary_path)
        unlink(file->temporary_path);
    unfinished_path = NULL;
    g_free(file->temporary_path);
    g_free(file->path);
    *file = (struct output_file){0};
}

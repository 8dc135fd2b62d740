#include "decoder/control/session.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "decoder/read/store/corrections.h"
#include "decoder/read/store/run_open.h"

static bool find_images(struct session *session, const char *path, struct error *error)
{
    session->run = (struct run){.source = {.recording = &session->recording, .path = path}};
    return run_find_images(&session->run, error);
}

static void forget_images(struct session *session)
{
    struct run *run = &session->run;
    for (unsigned index = 0; run->images && index < run->images->len; index++)
        g_clear_pointer(&run_image_at(run, index)->corrections, corrections_free);
    run_deinit(run);
}

bool session_give_to_owner(const struct session *session, int descriptor)
{
    struct stat directory, file;
    return geteuid() != 0 || (stat(session->run.directory, &directory) == 0 &&
                              fstat(descriptor, &file) == 0 && file.st_nlink == 1 && file.st_size == 0 &&
                              fchown(descriptor, directory.st_uid, directory.st_gid) == 0);
}

/* LIBTRACE_DIR, also where a later run's own directory was named. */
static char *top_directory_of(const char *run_directory)
{
    g_autofree char *path = g_canonicalize_filename(run_directory, NULL);
    g_autofree char *name = g_path_get_basename(path);
    return g_regex_match_simple("^" LATER_RUN_PREFIX "[0-9]+$", name, 0, 0) ? g_path_get_dirname(path)
                                                                            : g_steal_pointer(&path);
}

bool session_look(struct session *session, const char *path, struct error *error)
{
    *session = (struct session){.lock = -1};
    interned_init(&session->recording.interned);
    problems_init(&session->recording.problems);
    if (!g_file_test(path, G_FILE_TEST_IS_DIR))
        return error_set(error, "%s: %s", path,
                         errno == EACCES ? g_strerror(errno) : "not a recording's directory");
    return find_images(session, path, error);
}

bool session_open(struct session *session, const char *path, struct error *error)
{
    if (!session_look(session, path, error))
        return false;
    bool is_running = false;
    for (unsigned index = 0; index < session->run.images->len; index++)
        is_running |= run_image_at(&session->run, index)->is_running;
    if (!is_running)
        return true;
    g_autofree char *top = top_directory_of(session->run.directory);
    g_autofree char *lock_path = g_build_filename(top, CONTROL_ORDER_FILE, NULL);
    session->lock = open(lock_path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0600);
    if (session->lock >= 0) {
        session_give_to_owner(session, session->lock);
        flock(session->lock, LOCK_EX);
    }
    return session_refresh(session, error);
}

bool session_refresh(struct session *session, struct error *error)
{
    const char *path = session->run.source.path;
    forget_images(session);
    return find_images(session, path, error);
}

void session_close(struct session *session)
{
    forget_images(session);
    if (session->lock >= 0)
        close(session->lock);
    problems_deinit(&session->recording.problems);
    interned_deinit(&session->recording.interned);
}

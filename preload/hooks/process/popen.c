/* popen and wordexp. They spawn from inside libc, where no hook sees it, so they are lent an environment. */
#include <paths.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <wordexp.h>

#include "preload/hooks/process/child_environment.h"
#include "preload/hooks/table/hook.h"
#include "recorder/state/image.h"
#include "recorder/state/observers.h"
#include "recorder/store/process_notes.h"
#include "recorder/store/thread.h"

static pthread_mutex_t lending;

/* For a call that reads `environ` itself, and is short. Other threads find the same variables meanwhile. */
struct loan {
    struct child_environment child;
    char **original;
    int cancel_state;
};

static void lend_environment(struct loan *loan)
{
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &loan->cancel_state);
    pthread_mutex_lock(&lending);
    loan->original = environ;
    child_environment_init(&loan->child, NULL, environ, ORIGIN_SPAWN);
    __atomic_store_n(&environ, (char **)loan->child.entries, __ATOMIC_RELEASE);
}

static void take_environment_back(struct loan *loan)
{
    /* Not if another thread has called setenv: the original may have been freed. */
    char **lent = (char **)loan->child.entries;
    if (!__atomic_compare_exchange_n(&environ, &lent, loan->original, false, __ATOMIC_SEQ_CST,
                                     __ATOMIC_SEQ_CST))
        loan->child.workspace = NULL;
    child_environment_deinit(&loan->child);
    pthread_mutex_unlock(&lending);
    pthread_setcancelstate(loan->cancel_state, NULL);
    thread_renew_time();
}

EXPORT FILE *popen(const char *command, const char *mode)
{
    struct loan loan;
    lend_environment(&loan);
    FILE *stream = NEXT(popen)(command, mode);
    if (stream)
        process_note_launch(loan.child.launch, ORIGIN_SPAWN, 0, _PATH_BSHELL);
    take_environment_back(&loan);
    return stream;
}

EXPORT int wordexp(const char *words, wordexp_t *result, int flags)
{
    if ((flags & WRDE_NOCMD) || !(strchr(words, '`') || strstr(words, "$(")))
        return NEXT(wordexp)(words, result, flags);
    struct loan loan;
    lend_environment(&loan);
    int error = NEXT(wordexp)(words, result, flags);
    take_environment_back(&loan);
    return error;
}

static void unlock_in_child(void)
{
    if (!image_is_attaching)
        lending = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
}

const struct observer popen_observer = {.forked = unlock_in_child};

/* The waits, which see how a child ended. */
#include <sys/wait.h>

#include "preload/hooks/table/hook.h"
#include "recorder/state/image.h"
#include "recorder/store/process_notes.h"
#include "recorder/store/thread.h"

static pid_t note_wait(pid_t pid, const int *status)
{
    if (pid > 0 && (WIFEXITED(*status) || WIFSIGNALED(*status)) && image_is_writable()) {
        process_note_child_ended((uint32_t)pid, *status);
        thread_renew_time();
    }
    return pid;
}

EXPORT pid_t wait4(pid_t pid, int *result, int options, struct rusage *usage)
{
    int own_result, *status = result ? result : &own_result;
    return note_wait(NEXT(wait4)(pid, status, options, usage), status);
}

EXPORT pid_t wait3(int *result, int options, struct rusage *usage)
{
    int own_result, *status = result ? result : &own_result;
    return note_wait(NEXT(wait3)(status, options, usage), status);
}

EXPORT pid_t waitpid(pid_t pid, int *result, int options)
{
    int own_result, *status = result ? result : &own_result;
    return note_wait(NEXT(waitpid)(pid, status, options), status);
}

EXPORT pid_t wait(int *result)
{
    int own_result, *status = result ? result : &own_result;
    return note_wait(NEXT(wait)(status), status);
}

EXPORT int waitid(idtype_t type, id_t id, siginfo_t *information, int options)
{
    int result = NEXT(waitid)(type, id, information, options);
    if (result != 0 || !information)
        return result;
    if (information->si_code == CLD_EXITED)
        note_wait(information->si_pid, &(int){W_EXITCODE(information->si_status, 0)});
    else if (information->si_code == CLD_KILLED || information->si_code == CLD_DUMPED)
        note_wait(information->si_pid, &information->si_status);
    return result;
}

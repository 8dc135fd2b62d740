/* A run's files and images, opened for control: without their definitions, and one controller at a time. */
#ifndef DECODER_CONTROL_SESSION_H
#define DECODER_CONTROL_SESSION_H

#include "decoder/read/store/run.h"

struct session {
    struct recording recording; /* its `interned` and `problems` alone */
    struct run run;
    int lock; /* CONTROL_ORDER_FILE, or -1 */
};

/* Close it whether or not this succeeds. */
bool session_open(struct session *session, const char *path, struct error *error);
/* The same without waiting for a turn: for a caller that changes no running process. */
bool session_look(struct session *session, const char *path, struct error *error);
void session_close(struct session *session);

/* An empty file that root has just made in another user's recording must stay that user's to read. */
bool session_give_to_owner(const struct session *session, int descriptor);

/* Looks at the same run again, for the processes that have started since. */
bool session_refresh(struct session *session, struct error *error);

#endif

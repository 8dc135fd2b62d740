/* What a report must say about itself: the `complete` and `problems` of every JSON object. */
#ifndef DECODER_BASE_PROBLEMS_H
#define DECODER_BASE_PROBLEMS_H

#include <glib.h>
#include <stdbool.h>

struct problems {
    bool complete;
    GPtrArray *texts; /* char *, each once: the losses, then the notes */
    unsigned loss_count;
    GHashTable *seen;
    size_t left_out; /* texts past the limit */
    GMutex lock;
};

void problems_init(struct problems *problems);
void problems_deinit(struct problems *problems);

/* Events were lost or a part could not be read: the report is incomplete. Safe from any thread. */
void problems_add_loss(struct problems *problems, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Worth knowing, but the figures stand: missing debug information, a function not measured. */
void problems_add_note(struct problems *problems, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Takes a note back, if it is there, so that a fuller one can replace it. */
void problems_withdraw_note(struct problems *problems, const char *text);

#endif

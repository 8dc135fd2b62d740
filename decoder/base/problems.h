/* What a report must say about itself: the `complete` and `problems` of every JSON object. */
#ifndef DECODER_BASE_PROBLEMS_H
#define DECODER_BASE_PROBLEMS_H

#include <glib.h>
#include <stdbool.h>

enum { PROBLEMS_CONTENT_BITS = 8 };

struct problems {
    bool complete;
    GPtrArray *texts; /* char *, each once: the losses, then the notes */
    unsigned loss_count;
    GHashTable *seen;
    size_t left_out;                         /* texts past the limit */
    char *first_loss[PROBLEMS_CONTENT_BITS]; /* for each bit of enum recording_content, or NULL */
    GMutex lock;                             /* last: see problems_swap */
};

void problems_init(struct problems *problems);
void problems_deinit(struct problems *problems);

/* Events were lost or a part could not be read: the report is incomplete. Safe from any thread. */
void problems_add_loss(struct problems *problems, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* A loss that makes only these kinds of figure wrong (enum recording_content). With 0, the report is
 * incomplete but nothing that could have been recorded is missing. It replaces a note with the same text. */
void problems_add_loss_in(struct problems *problems, unsigned contents, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* A loss that makes one of these kinds of figure wrong, or NULL. */
const char *problems_loss_in(const struct problems *problems, unsigned contents);

/* Worth knowing, but the figures stand: missing debug information, a function not measured. */
void problems_add_note(struct problems *problems, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Exchanges what two lists hold, so that an analysis can keep its problems apart. Not while threads add. */
void problems_swap(struct problems *a, struct problems *b);

/* Takes a note back, if it is there, so that a fuller one can replace it. */
void problems_withdraw_note(struct problems *problems, const char *text);

#endif

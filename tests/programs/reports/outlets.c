/* Wrappers that return no pointer or always ask for one size, and a function that keeps its block and is
 * none. */
#include <stdlib.h>
#include <string.h>

#define APART __attribute__((noipa)) static

struct text {
    char *bytes;
    size_t size;
};

struct session {
    void *state;
};

APART int obtain(void **outlet, size_t size)
{
    *outlet = malloc(size);
    return *outlet ? 0 : -1;
}

APART void append(struct text *text, const char *word)
{
    size_t size = strlen(word) + 1;
    char *bytes = realloc(text->bytes, text->size + size);
    if (!bytes)
        abort();
    memcpy(bytes + text->size, word, size);
    *text = (struct text){bytes, text->size + size};
}

APART struct session *begin(void)
{
    struct session *session = malloc(sizeof *session);
    if (!session)
        abort();
    return session;
}

APART void open_session(struct session *session, size_t size)
{
    session->state = malloc(size); /* its own block */
}

int main(void)
{
    static struct session sessions[2];
    static struct text log;
    static void *record;
    open_session(&sessions[0], 10);
    open_session(&sessions[1], 1000);
    for (int request = 0; request < 100; request++) {
        struct text reply = {0};
        void *scratch;
        obtain(&scratch, 4000);
        append(&reply, "done");
        obtain(&record, 48);    /* the record */
        append(&log, "served"); /* the log */
        free(begin());
        record = begin(); /* the session */
        free(scratch);
        free(reply.bytes);
    }
    return 0;
}

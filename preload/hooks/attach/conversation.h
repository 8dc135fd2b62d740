/* The library's end of the socket in format/attach_protocol.h. Signals are blocked throughout. */
#ifndef PRELOAD_HOOKS_ATTACH_CONVERSATION_H
#define PRELOAD_HOOKS_ATTACH_CONVERSATION_H

#include "recorder/format/attach_protocol.h"

struct conversation {
    int socket;
    int lock, file; /* what came with the request; -1 if nothing did, or once it has been taken over */
    struct attach_request *request;
};

/* False if no command is there. End it in either case. */
bool conversation_begin(struct conversation *conversation, struct attach_mailbox *mailbox);

/* True if the command has accepted it. */
bool conversation_reply(const struct conversation *conversation, const struct attach_reply *reply);

void conversation_end(struct conversation *conversation);

#endif

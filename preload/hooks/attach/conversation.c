#include "preload/hooks/attach/conversation.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>

#include "recorder/os/memory.h"
#include "recorder/os/os.h"

/* A child that another thread forks just now holds the command's end too, so its closing is not enough. */
enum { PATIENCE_SECONDS = 10 };

static long receive(int socket, struct msghdr *message)
{
    long size;
    do
        size = os_call(SYS_recvmsg, socket, message, MSG_CMSG_CLOEXEC);
    while (size == -EINTR);
    return size;
}

static bool receive_byte(int socket)
{
    char byte;
    return receive(socket, &(struct msghdr){.msg_iov = &(struct iovec){&byte, 1}, .msg_iovlen = 1}) == 1;
}

static bool receive_request(struct conversation *conversation)
{
    int descriptors[2] = {-1, -1};
    _Alignas(struct cmsghdr) char rights[CMSG_SPACE(sizeof descriptors)];
    struct msghdr message = {.msg_iov = &(struct iovec){conversation->request, sizeof *conversation->request},
                             .msg_iovlen = 1,
                             .msg_control = rights,
                             .msg_controllen = sizeof rights};
    long size = receive(conversation->socket, &message);
    const struct cmsghdr *header = size > 0 ? CMSG_FIRSTHDR(&message) : NULL;
    if (header)
        memcpy(descriptors, CMSG_DATA(header), header->cmsg_len - CMSG_LEN(0));
    conversation->lock = descriptors[0];
    conversation->file = descriptors[1];
    return size == sizeof *conversation->request;
}

bool conversation_begin(struct conversation *conversation, struct attach_mailbox *mailbox)
{
    *conversation = (struct conversation){-1, -1, -1, memory_allocate(sizeof *conversation->request)};
    int ends[2];
    if (!conversation->request ||
        os_call(SYS_socketpair, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return false;
    const struct timeval patience = {.tv_sec = PATIENCE_SECONDS};
    os_call(SYS_setsockopt, ends[0], SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    conversation->socket = ends[0];
    mailbox->peer = ends[1];
    os_call(SYS_close, ends[1]);
    mailbox->peer = -1;
    return receive_request(conversation);
}

bool conversation_reply(const struct conversation *conversation, const struct attach_reply *reply)
{
    return os_call(SYS_sendto, conversation->socket, reply, sizeof *reply, MSG_NOSIGNAL) > 0 &&
           receive_byte(conversation->socket);
}

void conversation_end(struct conversation *conversation)
{
    const int descriptors[] = {conversation->socket, conversation->lock, conversation->file};
    for (size_t i = 0; i < sizeof descriptors / sizeof *descriptors; i++)
        if (descriptors[i] >= 0)
            os_call(SYS_close, descriptors[i]);
    memory_free(conversation->request, sizeof *conversation->request);
}

#include "recorder/state/notice.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <termios.h>
#include <unistd.h>

#include "recorder/os/os.h"

#define PREFIX "libtrace: "

static bool is_allowed;
static struct stat first_stderr;

static bool describe_stderr(struct stat *status)
{
    return os_call(SYS_newfstatat, STDERR_FILENO, "", status, AT_EMPTY_PATH) == 0;
}

void notice_allow(void)
{
    is_allowed = describe_stderr(&first_stderr);
}

void notice_forbid(void)
{
    is_allowed = false;
}

bool notice_goes_to_terminal(void)
{
    struct termios modes;
    return is_allowed && S_ISCHR(first_stderr.st_mode) &&
           os_call(SYS_ioctl, STDERR_FILENO, TCGETS, &modes) == 0;
}

static void write_quietly(const char *line, size_t size)
{
    uint64_t pending;
    if (os_call(SYS_rt_sigpending, &pending, sizeof pending) < 0)
        return;
    long result = os_call(SYS_write, STDERR_FILENO, line, size);
    uint64_t raised = result == -EPIPE ? 1U << (SIGPIPE - 1) : result == -EFBIG ? 1U << (SIGXFSZ - 1) : 0;
    const struct timespec at_once = {0, 0};
    if (raised & ~pending)
        os_call(SYS_rt_sigtimedwait, &raised, NULL, &at_once, sizeof raised);
}

void notice_print(const char *format, ...)
{
    static char line[1024] = PREFIX;
    struct stat now;
    if (!is_allowed || !describe_stderr(&now) || now.st_dev != first_stderr.st_dev ||
        now.st_ino != first_stderr.st_ino)
        return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line + strlen(PREFIX), sizeof line - strlen(PREFIX), format, arguments);
    va_end(arguments);
    size_t size = 0;
    for (; line[size]; size++)
        if ((unsigned char)line[size] < ' ' || line[size] == '\177')
            line[size] = '?';
    line[size++] = '\n';
    write_quietly(line, size);
}

const char *notice_error_text(int error)
{
    const char *text = strerrordesc_np(error);
    return text ? text : "unknown error";
}

#include "recorder/base/maps_line.h"

#include <string.h>

static const char *next_field(const char *text)
{
    text += strcspn(text, " ");
    return text + strspn(text, " ");
}

static unsigned digit_of(char letter)
{
    return letter >= '0' && letter <= '9' ? letter - '0' : letter >= 'a' ? letter - 'a' + 10 : 16;
}

static const char *read_number(const char *text, unsigned base, uint64_t *number)
{
    for (*number = 0; digit_of(*text) < base; text++)
        *number = *number * base + digit_of(*text);
    return text;
}

bool maps_line_parse(const char *text, struct maps_line *line)
{
    const char *dash = read_number(text, 16, &line->start);
    if (*dash != '-')
        return false;
    const char *rights = next_field(read_number(dash + 1, 16, &line->end));
    if (strcspn(rights, " ") != strlen("rwxs"))
        return false;
    line->is_readable = rights[0] == 'r';
    line->is_writable = rights[1] == 'w';
    line->is_executable = rights[2] == 'x';
    line->is_shared = rights[3] == 's';
    const char *device = next_field(read_number(next_field(rights), 16, &line->offset));
    line->path = next_field(read_number(next_field(device), 10, &line->inode));
    return true;
}

uint64_t maps_line_figure(const char *text)
{
    uint64_t kibibytes;
    read_number(next_field(text), 10, &kibibytes);
    return kibibytes * 1024;
}

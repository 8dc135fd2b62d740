#include "recorder/coverage/layout_file.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "recorder/base/chunk_check.h"
#include "recorder/base/varint.h"
#include "recorder/os/memory.h"
#include "recorder/state/image.h"
#include "recorder/store/file/descriptor.h"
#include "recorder/store/file/whole_file.h"

enum { FIELD_COUNT = 5, NAME_SIZE = 64 };

bool layout_file_write(const struct layout *layout, long directory)
{
    const struct loaded_module *module = layout->module;
    size_t capacity = sizeof(uint32_t) + FIELD_COUNT * VARINT_MAX_SIZE + strlen(module->file) +
                      module->build_id_size + layout->bytes.count;
    uint8_t *bytes = memory_allocate(capacity);
    if (!bytes)
        return false;
    uint8_t *end = put_string(bytes + sizeof(uint32_t), module->file, strlen(module->file));
    end = put_varint(put_string(end, module->build_id, module->build_id_size), module->content_hash);
    end = put_varint(put_varint(end, layout->counter_count), layout->section_count);
    end = mempcpy(end, layout->bytes.items, layout->bytes.count);
    leading_checksum_store(bytes, (size_t)(end - bytes));
    char name[NAME_SIZE];
    snprintf(name, sizeof name, LAYOUT_FILE_NAME, (unsigned long long)layout->key);
    bool is_written = whole_file_write(directory, name, bytes, (size_t)(end - bytes));
    memory_free(bytes, capacity);
    return is_written;
}

static bool has_file(long directory, const char *name, size_t least_size)
{
    struct stat status;
    return os_call(SYS_newfstatat, directory, name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
           S_ISREG(status.st_mode) && (size_t)status.st_size >= least_size;
}

bool layout_file_store(const struct layout *layout)
{
    long directory = image_is_writable() && descriptor_has_path()
                         ? os_call(SYS_openat, AT_FDCWD, image_directory, O_PATH | O_DIRECTORY | O_CLOEXEC)
                         : -1;
    if (directory < 0)
        return false;
    char own_name[NAME_SIZE], name[NAME_SIZE];
    snprintf(own_name, sizeof own_name, "%u-%016lx" IMAGE_FILE_SUFFIX, image_pid(), image_id());
    snprintf(name, sizeof name, LAYOUT_FILE_NAME, (unsigned long long)layout->key);
    /* After a chroot or a mount, the path may lead to another directory. */
    bool is_stored = has_file(directory, own_name, 0) &&
                     (has_file(directory, name, layout->bytes.count) || layout_file_write(layout, directory));
    os_call(SYS_close, directory);
    return is_stored;
}

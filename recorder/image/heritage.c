#include "recorder/image/heritage.h"

#include "recorder/os/letters.h"
#include "recorder/os/memory.h"

const char *heritage_value(const char *entry, const char *name)
{
    while (*name && *entry == *name) {
        entry++;
        name++;
    }
    return !*name && *entry == '=' ? entry + 1 : NULL;
}

const char *heritage_find(char *const *environment, const char *name)
{
    const char *value = NULL;
    for (; environment && *environment && !value; environment++)
        value = heritage_value(*environment, name);
    return value;
}

static void check_name(const char *entry, char *complaint)
{
    const char *names[SETTING_COUNT + 1] = {0};
    for (enum setting setting = 0; setting < SETTING_COUNT; setting++)
        if (heritage_value(entry, names[setting] = setting_variable(setting)))
            return;
    if (heritage_value(entry, RUN_VARIABLE) || heritage_value(entry, FILTER_VARIABLE))
        return;
    size_t size = strcspn(entry, "="), distance;
    size_t nearest = setting_nearest(entry, size, names, &distance);
    snprintf(complaint, HERITAGE_COMPLAINT_SIZE, "%.*s is not a setting; did you mean %s?",
             (int)(size < TYPED_WORD_MAX ? size : TYPED_WORD_MAX), entry, names[nearest]);
}

bool heritage_read_settings(char *const *environment, struct settings *settings, char *complaint)
{
    *settings = settings_default();
    *complaint = 0;
    for (enum setting setting = 0; setting < SETTING_COUNT; setting++) {
        const char *value = heritage_find(environment, setting_variable(setting));
        const char *copy = value ? memory_copy_text(value) : "";
        char reason[SETTING_COMPLAINT_SIZE] = "no memory to keep it";
        if (!copy || !settings_set(settings, setting, copy, reason)) {
            snprintf(complaint, HERITAGE_COMPLAINT_SIZE, "%s: %s", setting_variable(setting), reason);
            return false;
        }
    }
    for (; *environment && !*complaint; environment++)
        if (strncmp(*environment, SETTING_PREFIX, strlen(SETTING_PREFIX)) == 0)
            check_name(*environment, complaint);
    return true;
}

static uint32_t checksum_of(const char *directory)
{
    return checksum_bytes(CHECKSUM_SEED, directory, strlen(directory));
}

void heritage_read(char *const *environment, struct heritage *heritage)
{
    const char *text = heritage_find(environment, RUN_VARIABLE);
    const char *directory = heritage_find(environment, setting_variable(SETTING_DIR));
    if (text && directory && letters_size(text) == sizeof *heritage) {
        letters_decode(heritage, text, sizeof *heritage);
        if (heritage->directory_checksum == checksum_of(directory))
            return;
    }
    *heritage = (struct heritage){.descriptor = -1};
}

char *heritage_write(char *text, struct heritage heritage, const char *directory)
{
    heritage.directory_checksum = checksum_of(directory);
    return letters_encode(text, &heritage, sizeof heritage);
}

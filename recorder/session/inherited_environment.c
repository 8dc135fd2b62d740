#include "recorder/session/inherited_environment.h"

#include <stdio.h>
#include <string.h>

#include "float_state.h"
#include "recorder/base/checksum.h"
#include "recorder/base/letters.h"
#include "recorder/base/prefix.h"
#include "recorder/base/typed_text.h"
#include "recorder/os/environment.h"
#include "recorder/os/memory.h"

static void check_name(const char *entry, char *complaint)
{
    const char *names[SETTING_COUNT + 1] = {0};
    for (enum setting setting = 0; setting < SETTING_COUNT; setting++)
        if (environment_value_of(entry, names[setting] = setting_variable(setting)))
            return;
    if (environment_value_of(entry, RUN_VARIABLE) || environment_value_of(entry, FILTER_VARIABLE))
        return;
    size_t size = strcspn(entry, "="), distance;
    size_t nearest = setting_nearest(entry, size, names, &distance);
    snprintf(complaint, INHERITED_COMPLAINT_SIZE, "%.*s is not a setting; did you mean %s?",
             (int)(size < TYPED_WORD_MAX ? size : TYPED_WORD_MAX), entry, names[nearest]);
}

bool inherited_settings_read(char *const *environment, struct settings *settings, char *complaint)
{
    *settings = settings_default();
    *complaint = 0;
    for (enum setting setting = 0; setting < SETTING_COUNT; setting++) {
        const char *value = environment_find(environment, setting_variable(setting));
        const char *copy = value ? memory_copy_text(value) : "";
        char reason[SETTING_COMPLAINT_SIZE] = "no memory to keep it";
        struct float_state floats;
        float_state_hold(&floats);
        bool is_set = copy && settings_set(settings, setting, copy, reason);
        float_state_restore(&floats);
        if (!is_set) {
            snprintf(complaint, INHERITED_COMPLAINT_SIZE, "%s: %s", setting_variable(setting), reason);
            return false;
        }
    }
    for (; *environment && !*complaint; environment++)
        if (starts_with(*environment, SETTING_PREFIX))
            check_name(*environment, complaint);
    return true;
}

static uint32_t checksum_of(const char *directory)
{
    return checksum_bytes(CHECKSUM_SEED, directory, strlen(directory));
}

void inherited_run_read(char *const *environment, struct inherited_run *inherited)
{
    const char *text = environment_find(environment, RUN_VARIABLE);
    const char *directory = environment_find(environment, setting_variable(SETTING_DIR));
    if (text && directory && letters_size(text) == sizeof *inherited) {
        letters_decode(inherited, text, sizeof *inherited);
        if (inherited->directory_checksum == checksum_of(directory))
            return;
    }
    *inherited = (struct inherited_run){.descriptor = -1};
}

char *inherited_run_write(char *text, struct inherited_run inherited, const char *directory)
{
    inherited.directory_checksum = checksum_of(directory);
    return letters_encode(text, &inherited, sizeof inherited);
}

#include "decoder/cli/record_settings.h"

#include <unistd.h>

#include "cpu.h"

#define SETTING_FLAG(id, name, letter, value, help) \
    {name, FLAG_TEXT, value, help " (" SETTING_PREFIX #id ")", letter},

const struct flag setting_flags[] = {SETTINGS(SETTING_FLAG){0}};

bool record_settings_read(const struct arguments *arguments, struct settings *settings, struct error *error)
{
    *settings = settings_default();
    for (enum setting setting = 0; setting < SETTING_COUNT; setting++) {
        const char *name = setting_flags[setting].name, *variable = setting_variable(setting);
        const char *value = arguments_text(arguments, name, g_getenv(variable));
        char complaint[SETTING_COMPLAINT_SIZE];
        if (value && !settings_set(settings, setting, value, complaint))
            return arguments_has(arguments, name) ? error_set(error, "--%s: %s", name, complaint)
                                                  : error_set(error, "%s: %s", variable, complaint);
    }
    return true;
}

char *record_settings_directory(const struct settings *settings, const char *program, pid_t pid)
{
    if (settings->text[SETTING_DIR])
        return g_strdup(settings->text[SETTING_DIR]);
    g_autofree char *name = g_path_get_basename(program);
    return g_strdup_printf("libtrace.%.100s.%d", name, pid);
}

char *record_find_library(struct error *error)
{
    static const char *const folders[] = {".", "../lib", ("../lib/" CPU_MULTIARCH), "../lib64"};
    g_autofree char *command = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *home = command ? g_path_get_dirname(command) : NULL;
    for (size_t i = 0; home && i < G_N_ELEMENTS(folders); i++) {
        g_autofree char *path = g_build_filename(home, folders[i], "libtrace.so", NULL);
        if (access(path, R_OK) == 0)
            return g_canonicalize_filename(path, NULL);
    }
    error_set(error, "cannot find libtrace.so in %s or in ../lib from there; install the two together",
              home ? home : "this command's folder");
    return NULL;
}

char *record_quote_directory(const char *directory)
{
    return strpbrk(directory, " \t'\"$&;|<>()*?#\\`") ? g_shell_quote(directory) : g_strdup(directory);
}

#include "decoder/cli/attached_run.h"

#include "decoder/analysis/recording_pack.h"
#include "decoder/attach/detach.h"
#include "decoder/base/terminal.h"
#include "decoder/cli/input.h"
#include "decoder/control/control.h"

/* Reports reach such binaries through the process, but only for as long as it holds its recording. */
static void keep_symbols(const char *path, const struct arguments *arguments)
{
    struct input input;
    struct pack pack;
    struct error error;
    bool is_packed = input_open_paths(&input, &path, 1, arguments, &error);
    if (is_packed) {
        if ((is_packed = recording_pack(&pack, input.recording, input.symbols, false, &error)))
            pack_deinit(&pack);
        input_close(&input);
    }
    if (!is_packed)
        terminal_complain("the symbols could not be kept: %s", error.message);
}

bool attached_run_detach(const char *path, uint32_t pid, const struct arguments *arguments, unsigned *count,
                         struct error *error)
{
    unsigned released;
    struct error failure;
    bool has_acted = control_act(path, pid, ACTION_DETACH, count, &failure);
    if (has_acted && detach_hides_binaries(path))
        keep_symbols(path, arguments);
    bool is_released = detach_run(path, pid, &released, error);
    *count = MAX(*count, released);
    return is_released && (has_acted || released || error_set(error, "%s", failure.message));
}

#include "decoder/cli/gate.h"

const struct flag gate_flags[] = {
    {"allow-incomplete", FLAG_SWITCH, NULL, "Let a check pass although data was lost", 0},
    {0},
};

bool gate_trusts(const struct recording *recording, unsigned contents, const struct arguments *arguments,
                 struct error *error)
{
    const char *loss = problems_loss_in(&recording->problems, contents);
    if (!loss || arguments_has(arguments, "allow-incomplete"))
        return true;
    return error_set(error,
                     "the check fails, as %s has lost data (--allow-incomplete checks what is left): %s",
                     recording->name, loss);
}

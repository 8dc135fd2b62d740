#include "decoder/analysis/recording_pack.h"

#include "decoder/analysis/coverage/coverage_filter.h"
#include "decoder/analysis/coverage/unrun_code.h"
#include "decoder/base/terminal.h"
#include "decoder/read/scripts/script_counts.h"
#include "decoder/symbols/pack_checksums.h"

static bool pack_modules(struct pack *pack, struct recording *recording, struct error *error)
{
    const GPtrArray *modules = recording->interned.modules;
    bool packed = true;
    for (size_t i = 0; packed && i < modules->len; i++) {
        terminal_progress("Packing", i, modules->len);
        packed = pack_module(pack, modules->pdata[i], error);
    }
    terminal_progress_end();
    return packed;
}

static bool pack_scripts(struct pack *pack, struct recording *recording, struct error *error)
{
    g_autoptr(GPtrArray) functions = script_counts_read(recording);
    for (size_t i = 0; i < functions->len; i++) {
        const struct script_function_counts *function = functions->pdata[i];
        if (!pack_source(pack, NULL, function->source, error))
            return false;
    }
    for (uint32_t i = 0; i < recording->interned.locations->len; i++) {
        const char *file = interned_location(&recording->interned, i)->file;
        if (file && !pack_source(pack, NULL, file, error))
            return false;
    }
    return true;
}

bool recording_pack(struct pack *pack, struct recording *recording, struct symbols *symbols,
                    bool with_sources, struct error *error)
{
    if (recording->directories->len == 0)
        return error_set(error, "%s: only a recording's directory can be packed", recording->name);
    pack_init(pack, symbols, recording->directories->pdata[0], with_sources ? path_is_users_source : NULL,
              &recording->problems);
    pack->with_locations =
        recording->settings.text[SETTING_ARGUMENTS] || recording->settings.text[SETTING_STRINGS];
    if (pack_checksums_clear(pack->run_directory, error) && pack_modules(pack, recording, error) &&
        unrun_code_pack(pack, recording, error) && (!with_sources || pack_scripts(pack, recording, error)) &&
        pack_checksums_write(pack->run_directory, error))
        return true;
    pack_deinit(pack);
    return false;
}

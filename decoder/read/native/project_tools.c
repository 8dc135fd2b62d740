#include "decoder/read/native/project_tools.h"

#include "decoder/read/coverage/image_coverage.h"
#include "decoder/read/coverage/image_hits.h"
#include "decoder/read/process/process_decode.h"
#include "decoder/read/scripts/image_scripts.h"
#include "decoder/read/stacks/stack_decode.h"
#include "recorder/base/project_path.h"
#include "recorder/base/system_path.h"

static bool lies_in_project(const char *path, const char *project)
{
    const char *relative = project_path_below(path, project);
    return relative && !project_path_is_fetched(relative) && !project_path_is_scaffolding(relative);
}

static bool has_measured_lines(const struct image *image)
{
    const struct image_coverage *coverage = image->families[FAMILY_COVERAGE];
    const struct image_hits *hits = image->families[FAMILY_HITS];
    return coverage->layouts || hits->modules;
}

static bool may_be_projects(const struct image *image, const char *path, const char *project)
{
    if (project_path_below(path, project))
        return lies_in_project(path, project);
    /* Then the recorder has read each module's sources, and measured those that were built elsewhere. */
    bool is_judged = image->identity.recorded & (RECORDED_COVERAGE | RECORDED_HITS) &&
                     !image->recording->has_part_of_project;
    return !is_judged && *path == '/' && !system_path_holds(path);
}

/* Only the modules on some stack are defined. */
static bool has_project_module(const struct image *image, const char *executable, const char *project)
{
    GHashTable *modules = ((const struct stack_decoder *)image->families[FAMILY_STACK])->modules;
    g_autoptr(GList) all = modules ? g_hash_table_get_values(modules) : NULL;
    for (const GList *each = all; each; each = each->next)
        if (may_be_projects(image, ((const struct module *)each->data)->path, project))
            return true;
    return !executable || may_be_projects(image, executable, project);
}

static bool has_project_script(const struct image *image, const char *project)
{
    GHashTable *functions = image_scripts(image)->functions;
    g_autoptr(GList) all = functions ? g_hash_table_get_values(functions) : NULL;
    for (const GList *each = all; each; each = each->next) {
        const struct stored_function *function = each->data;
        /* Python names its built-in modules like "<frozen os>". */
        if (!function->file || *function->file == '<')
            continue;
        bool has_directory = function->directory && g_path_is_absolute(function->directory);
        g_autofree char *path =
            g_canonicalize_filename(function->file, has_directory ? function->directory : "/");
        if (lies_in_project(path, project))
            return true;
    }
    return false;
}

static bool is_tool(const struct run_image *image)
{
    const char *project = process_facts_of(image)->project, *executable = process_facts_of(image)->executable;
    return project && !has_measured_lines(&image->image) &&
           !has_project_module(&image->image, executable, project) &&
           !has_project_script(&image->image, project);
}

void project_tools_mark(struct run *run)
{
    bool all_are_tools = true;
    for (unsigned index = 0; index < run->images->len; index++) {
        struct run_image *image = run_image_at(run, index);
        bool has_projects_memory =
            image->parent && image->process.is_forked && !image->parent->process.is_tool;
        image->process.is_tool = !has_projects_memory && is_tool(image);
        all_are_tools &= image->process.is_tool;
    }
    /* A scan of a forked child needs its parent's blocks. */
    for (unsigned index = run->images->len; index-- > 0;) {
        struct run_image *image = run_image_at(run, index);
        image->process.is_tool &= !all_are_tools;
        if (image->parent && image->process.is_forked)
            image->parent->process.is_tool &= image->process.is_tool;
    }
}

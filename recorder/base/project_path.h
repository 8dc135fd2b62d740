/* What a path says about a file's part in a project, for the library and the command alike. */
#ifndef RECORDER_BASE_PROJECT_PATH_H
#define RECORDER_BASE_PROJECT_PATH_H

#include <stdbool.h>

/* What follows the folder in a path that lies below it, or NULL. Links are not followed. */
const char *project_path_below(const char *path, const char *folder);

/* Whether a path within a project leads through a folder of fetched tools or packages, such as ".venv". */
bool project_path_is_fetched(const char *relative);

/* Whether a build tool made the program for its own use: a test of the compiler, cargo's build script, or a
 * doctest, which is deleted as soon as it has run. */
bool project_path_is_scaffolding(const char *path);

#endif

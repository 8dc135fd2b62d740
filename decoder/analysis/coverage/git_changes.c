#include "decoder/analysis/coverage/git_changes.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "decoder/base/whole_file.h"

/* Gets each record that git prints, without the byte that ends it. */
typedef void record_reader(void *context, char *record);

struct git_call {
    const char *folder;
    char separator;
    record_reader *read;
    void *context;
};

/* False if git prints too much. It then ends at its next write. */
static bool read_output(const struct git_call *call, int descriptor)
{
    FILE *output = fdopen(descriptor, "r");
    char *record = NULL;
    size_t capacity = 0, total = 0;
    for (ssize_t size; (size = getdelim(&record, &capacity, call->separator, output)) > 0 &&
                       (total += (size_t)size) <= WHOLE_DATA_MAX_SIZE;) {
        record[size - (record[size - 1] == call->separator)] = '\0';
        call->read(call->context, record);
    }
    free(record);
    fclose(output);
    return total <= WHOLE_DATA_MAX_SIZE;
}

/* Its complaints go to a file: a second pipe could fill while the first is read. The first is the error. */
static bool run_git(const struct git_call *call, const char *const *words, struct error *error)
{
    g_autoptr(GPtrArray) command = g_ptr_array_new();
    for (const char *const *word = (const char *const[]){"git", "-C", call->folder, NULL}; *word; word++)
        g_ptr_array_add(command, (void *)*word);
    do
        g_ptr_array_add(command, (void *)*words);
    while (*words++);
    int complaints = memfd_create("git", MFD_CLOEXEC), output, status = -1;
    g_autoptr(GError) failure = NULL;
    GPid child;
    bool fits = true;
    if (g_spawn_async_with_pipes_and_fds(NULL, (const char *const *)command->pdata, NULL,
                                         G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD, NULL, NULL, -1, -1,
                                         complaints, NULL, NULL, 0, &child, NULL, &output, NULL, &failure)) {
        fits = read_output(call, output);
        waitpid(child, &status, 0);
    }
    char text[256] = "";
    if (status != 0 && pread(complaints, text, sizeof text - 1, 0) >= 0)
        text[strcspn(text, "\n")] = '\0';
    close(complaints);
    if (!fits)
        return error_set(error, "--changed: the change is over the limit of 1 GiB; name a later revision");
    return status == 0 || error_set(error, "--changed: git: %s", failure ? failure->message : text);
}

static void keep_first(void *context, char *record)
{
    char **first = context;
    if (!*first)
        *first = g_strdup(record);
}

/* The first line that git prints, for the caller to free; NULL if it fails. */
static char *ask_git(const char *folder, const char *const *words, struct error *error)
{
    g_autofree char *answer = NULL;
    if (!run_git(&(struct git_call){folder, '\n', keep_first, &answer}, words, error))
        return NULL;
    return answer ? g_steal_pointer(&answer) : g_strdup("");
}

static void changed_file_free(void *pointer)
{
    struct changed_file *file = pointer;
    g_hash_table_unref(file->lines);
    g_free(file);
}

static struct changed_file *add_file(struct git_changes *changes, const char *path)
{
    struct changed_file *file = g_new(struct changed_file, 1);
    *file = (struct changed_file){.lines = g_hash_table_new(NULL, NULL)};
    g_hash_table_insert(changes->files, g_strdup(path), file);
    return file;
}

static void add_untracked(void *changes, char *path)
{
    add_file(changes, path)->is_untracked = true;
}

/* "b/name", with a tab after a name that has a blank; an unusual name is quoted as in C. */
static struct changed_file *add_named_file(struct git_changes *changes, char *name)
{
    name[strcspn(name, "\t")] = '\0';
    bool is_quoted = *name == '"' && name[1];
    if (is_quoted)
        name[strlen(name) - 1] = '\0';
    g_autofree char *plain = is_quoted ? g_strcompress(name + 1) : g_strdup(name);
    return g_str_has_prefix(plain, "b/") ? add_file(changes, plain + strlen("b/")) : NULL;
}

/* A hunk starts "@@ -3,2 +7,4 @@". Its lines are counted off, as one of them may look like a heading. */
void git_changes_read_diff_line(void *context, char *text)
{
    struct diff_reader *reader = context;
    if (reader->lines_left > 0) {
        if (*text == '-' || *text == '\\')
            return;
        if (*text == '+' && reader->file)
            g_hash_table_add(reader->file->lines, GUINT_TO_POINTER(reader->line));
        reader->line++;
        reader->lines_left--;
    } else if (g_str_has_prefix(text, "+++ ")) {
        reader->file = add_named_file(reader->changes, text + strlen("+++ "));
    } else if (g_str_has_prefix(text, "@@ ") && strchr(text, '+')) {
        char *end;
        reader->line = strtoul(strchr(text, '+') + 1, &end, 10);
        reader->lines_left = *end == ',' ? strtoul(end + 1, NULL, 10) : 1;
    }
}

/* The flags overrule whatever the user's configuration says of a diff's form. */
static bool read_diff(struct git_changes *changes, const char *base, struct error *error)
{
    struct diff_reader reader = {.changes = changes};
    return run_git(&(struct git_call){changes->top, '\n', git_changes_read_diff_line, &reader},
                   (const char *const[]){"diff", "--unified=0", "--no-color", "--no-ext-diff",
                                         "--no-textconv", "--text", "--find-renames", "--ignore-cr-at-eol",
                                         "--submodule=diff", "--src-prefix=a/", "--dst-prefix=b/", base, "--",
                                         NULL},
                   error);
}

static char *find_base(const char *top, const char *revision, struct error *error)
{
    g_autofree char *wanted = g_strconcat(revision, "^{commit}", NULL);
    g_autofree char *commit =
        ask_git(top, (const char *const[]){"rev-parse", "--verify", "--end-of-options", wanted, NULL}, error);
    if (!commit) {
        error_set(error, "--changed %s: %s has no such revision; a shallow clone may have to fetch it",
                  revision, top);
        return NULL;
    }
    /* A shallow clone may have both commits and not their common ancestor. */
    struct error no_ancestor;
    return ask_git(top, (const char *const[]){"merge-base", commit, "HEAD", NULL}, &no_ancestor)
               ?: g_steal_pointer(&commit);
}

void git_changes_init(struct git_changes *changes)
{
    *changes = (struct git_changes){
        .files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, changed_file_free)};
}

bool git_changes_read(struct git_changes *changes, const char *folder, const char *revision,
                      struct error *error)
{
    git_changes_init(changes);
    changes->top = ask_git(folder, (const char *const[]){"rev-parse", "--show-toplevel", NULL}, error);
    g_autofree char *base = changes->top ? find_base(changes->top, revision, error) : NULL;
    return base && read_diff(changes, base, error) &&
           run_git(&(struct git_call){changes->top, '\0', add_untracked, changes},
                   (const char *const[]){"ls-files", "-z", "--others", "--exclude-standard", NULL}, error);
}

void git_changes_deinit(struct git_changes *changes)
{
    g_free(changes->top);
    g_hash_table_unref(changes->files);
}

#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <termios.h>
#include <unistd.h>

#include "decoder/analysis/heap/heap_profile_build.h"
#include "decoder/cli/heap_input.h"
#include "decoder/report/combined/top_report.h"
#include "decoder/report/running_report.h"

#define CLEAR_SCREEN "\033[H\033[J"

enum {
    DEFAULT_INTERVAL_NS = 1000 * 1000 * 1000,
    /* It waits this many times as long as it worked, to leave the processor to the program. */
    REST_FACTOR = 3,
    LINES_BESIDE_ROWS = 16,
    DEFAULT_ROWS = 10,
    MIN_ROWS = 3
};

static const struct flag refresh_flags[] = {
    {"interval", FLAG_DURATION, "TIME", "Wait at least this long between refreshes (default: 1s)", 0},
    {"count", FLAG_NUMBER, "N", "Stop after N refreshes; 0 never (default: 0 on a terminal, else 1)", 0},
    {0},
};

struct watch {
    const struct arguments *arguments;
    bool fills_screen, has_one_refresh, is_running;
    char *path; /* the newest recording at the start, where none was named */
    struct top_mark mark;
    struct heap_follower follower;
};

static size_t rows_that_fit(const struct heap_profile *profile)
{
    struct winsize size;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0 || size.ws_row == 0)
        return DEFAULT_ROWS;
    int taken = LINES_BESIDE_ROWS + (int)running_line_count(profile->running, RUNNING_ROWS);
    return MAX(size.ws_row - taken, MIN_ROWS);
}

static void show(struct watch *watch, const struct heap_profile *profile)
{
    const struct arguments *arguments = watch->arguments;
    struct heap_folding *folding = input_heap_folding(profile, arguments);
    struct heap_rows *rows = heap_rows_new(profile, folding, HEAP_BY_LINE);
    heap_rows_sort(rows, HEAP_SORT_GROWTH);
    bool is_json = arguments_has(arguments, "json");
    if (watch->fills_screen)
        fputs(CLEAR_SCREEN, stdout);
    else if (watch->mark.time && !is_json)
        putchar('\n');
    (is_json ? top_print_json : top_print)(rows, input_row_limit(arguments, rows_that_fit(profile)),
                                           &watch->mark);
    heap_rows_free(rows);
    heap_folding_free(folding);
}

static bool open_input(struct watch *watch, struct input *input, struct error *error)
{
    const struct arguments *arguments = watch->arguments;
    struct bookmark *bookmark = watch->has_one_refresh ? NULL : &watch->follower.bookmark;
    if (arguments->operand_count > 0)
        return input_open_from(input, arguments->operands, arguments->operand_count, bookmark, arguments,
                               error);
    if (!watch->path && !(watch->path = input_newest_recording(error)))
        return false;
    return input_open_from(input, (const char *const[]){watch->path, NULL}, 1, bookmark, arguments, error);
}

static bool refresh(struct watch *watch, struct error *error)
{
    struct input input;
    if (!open_input(watch, &input, error))
        return false;
    if (watch->follower.bookmark.is_stale) {
        input_close(&input);
        if (!open_input(watch, &input, error))
            return false;
    }
    const struct heap_options options = {.survey = HEAP_SURVEY_PROCESSES,
                                         .follower = watch->has_one_refresh ? NULL : &watch->follower};
    struct heap_profile *profile = input_heap_profile(&input, watch->arguments, &options, error);
    bool is_shown = profile != NULL;
    if (is_shown)
        show(watch, profile);
    watch->is_running = recording_runs(input.recording);
    heap_profile_free(profile);
    input_close(&input);
    return is_shown;
}

/* Returns false if the user pressed q. A signal is held back until the terminal is as it was. */
static bool wait_for_key(int milliseconds, const struct termios *usual)
{
    sigset_t signals, earlier;
    sigemptyset(&signals);
    const int held[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP};
    for (size_t index = 0; index < G_N_ELEMENTS(held); index++)
        sigaddset(&signals, held[index]);
    pthread_sigmask(SIG_BLOCK, &signals, &earlier);
    struct termios keys = *usual;
    keys.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
    tcsetattr(STDIN_FILENO, TCSANOW, &keys);

    struct pollfd sources[] = {{STDIN_FILENO, POLLIN, 0}, {signalfd(-1, &signals, SFD_CLOEXEC), POLLIN, 0}};
    char key = 0;
    if (poll(sources, G_N_ELEMENTS(sources), milliseconds) > 0 && sources[0].revents &&
        read(STDIN_FILENO, &key, 1) != 1)
        key = 'q';

    close(sources[1].fd);
    tcsetattr(STDIN_FILENO, TCSANOW, usual);
    pthread_sigmask(SIG_SETMASK, &earlier, NULL);
    return key != 'q';
}

static bool rest(const struct watch *watch, int64_t worked_us)
{
    uint64_t interval_ms = arguments_number(watch->arguments, "interval", DEFAULT_INTERVAL_NS) / 1000000;
    int milliseconds = (int)MIN(MAX(interval_ms, (uint64_t)worked_us * REST_FACTOR / 1000), INT_MAX);
    struct termios usual;
    if (watch->fills_screen && tcgetpgrp(STDIN_FILENO) == getpgrp() && tcgetattr(STDIN_FILENO, &usual) == 0)
        return wait_for_key(milliseconds, &usual);
    poll(NULL, 0, milliseconds);
    return true;
}

static int run(const struct arguments *arguments, struct error *error)
{
    struct watch watch = {.arguments = arguments,
                          .fills_screen = isatty(STDOUT_FILENO) && !arguments_has(arguments, "json")};
    uint64_t count = arguments_number(arguments, "count", watch.fills_screen ? 0 : 1);
    watch.has_one_refresh = count == 1;
    bool is_shown;
    for (uint64_t done = 1;; done++) {
        int64_t start = g_get_monotonic_time();
        is_shown = refresh(&watch, error);
        if (!is_shown || fflush(stdout) != 0 || done == count || !watch.is_running ||
            !rest(&watch, g_get_monotonic_time() - start))
            break;
    }
    heap_follower_clear(&watch.follower);
    g_free(watch.path);
    return is_shown ? STATUS_DONE : STATUS_USAGE;
}

const struct command command_top = {
    .name = "top",
    .operands = "[RECORDING...]",
    .summary = "Watch a running program's heap and its growing lines",
    .description =
        "Refreshes until the program ends or you press q. It only reads the recording, and each refresh "
        "only the events since the one before. --json prints a line for each refresh.",
    .flags = {refresh_flags, top_flags, json_flags, heap_flags, heap_fold_flags, input_flags},
    .run = run,
};

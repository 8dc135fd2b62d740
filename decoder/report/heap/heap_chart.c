#include "decoder/report/heap/heap_chart.h"

#include <math.h>

#include "decoder/base/table.h"
#include "decoder/base/units.h"

enum { LEVELS = 8, LABEL_WIDTH = 10, MIN_CHART_WIDTH = 20, MAX_CHART_WIDTH = 100, BAR_WIDTH = 30 };

static const char *const bars[LEVELS + 1] = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};

/* The highest value that falls into one of `width` columns. */
static double column_value(const double *series, size_t count, size_t column, size_t width)
{
    size_t first = column * count / width;
    double value = series[first];
    for (size_t index = first + 1; index < (column + 1) * count / width; index++)
        value = MAX(value, series[index]);
    return value;
}

char *heap_sparkline(const double *series, size_t count, size_t width)
{
    double highest = MAX(column_value(series, count, 0, 1), 1);
    GString *text = g_string_new(NULL);
    for (size_t column = 0; column < width; column++)
        g_string_append(
            text,
            bars[(int)CLAMP(ceil(column_value(series, count, column, width) / highest * LEVELS), 1, LEVELS)]);
    return g_string_free(text, false);
}

struct chart {
    double live[HEAP_MAX_SLICES], resident[HEAP_MAX_SLICES];
    size_t count, width;
    double row_bytes;
};

static void print_chart_row(const struct chart *chart, unsigned row, bool has_label)
{
    terminal_print(STYLE_DIM, "%*s │", LABEL_WIDTH,
                   has_label ? units_size(chart->row_bytes * (row + 1)).text : "");
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t column = 0; column < chart->width; column++) {
        double live = column_value(chart->live, chart->count, column, chart->width) / chart->row_bytes - row;
        double resident =
            column_value(chart->resident, chart->count, column, chart->width) / chart->row_bytes - row;
        int level = (int)CLAMP(ceil(live * LEVELS - 1e-6), 0, LEVELS);
        g_string_append(text, level == 0 && resident > 0 && resident <= 1 + 1e-6 ? "·" : bars[level]);
    }
    terminal_line(STYLE_POSITION, "%s", g_strchomp(text->str));
}

static void print_time_axis(const struct heap_profile *profile, size_t width)
{
    terminal_print(STYLE_DIM, "%*s └", LABEL_WIDTH, "0");
    for (size_t column = 0; column < width; column++)
        terminal_print(STYLE_DIM, "─");
    terminal_newline();
    bool has_times = profile->recording->has_times;
    struct short_text start =
        has_times ? units_duration((double)profile->timeline.start_time) : (struct short_text){"first event"};
    struct short_text end =
        has_times ? units_duration((double)profile->end_time) : (struct short_text){"last"};
    terminal_line(STYLE_DIM, "%*s  %s%*s", LABEL_WIDTH, "", start.text, (int)(width - strlen(start.text)),
                  end.text);
}

void heap_print_chart(const struct heap_profile *profile, unsigned height)
{
    const struct heap_timeline *timeline = &profile->timeline;
    struct chart chart = {.count = timeline->slice_count};
    chart.width =
        CLAMP(terminal_width(), MIN_CHART_WIDTH + LABEL_WIDTH + 2, MAX_CHART_WIDTH) - LABEL_WIDTH - 2;
    for (size_t slice = 0; slice < chart.count; slice++) {
        chart.live[slice] = timeline->slices[slice].highest_bytes;
        chart.resident[slice] = profile->is_narrowed ? 0 : timeline->slices[slice].resident_bytes;
    }
    double live = column_value(chart.live, chart.count, 0, 1),
           resident = column_value(chart.resident, chart.count, 0, 1);
    /* A small heap would be a flat line under the size of the program's code. */
    if (resident > live * height / 2 && resident < 32 * 1024 * 1024) {
        memset(chart.resident, 0, sizeof chart.resident);
        resident = 0;
    }
    bool is_a_sum = profile->highest_reading.resident_bytes > profile->largest_process_bytes;
    chart.row_bytes = MAX(MAX(live, resident), height) / height;
    terminal_line(STYLE_DIM, "%*s  █ %s%s", LABEL_WIDTH, "", profile->is_mappings ? "mapped" : "live",
                  resident <= 0 ? ""
                  : is_a_sum    ? "  · resident, shared pages once a process"
                                : "  · resident");
    for (unsigned row = height; row-- > 0;)
        print_chart_row(&chart, row, (height - 1 - row) % 3 == 0);
    print_time_axis(profile, chart.width);
}

static void print_histogram(const struct heap_bucket *buckets, const char *heading,
                            struct short_text (*unit)(double))
{
    double highest = 0;
    unsigned first = HEAP_BUCKET_COUNT, end = 0;
    for (unsigned index = 0; index < HEAP_BUCKET_COUNT; index++) {
        if (buckets[index].count > 0) {
            highest = MAX(highest, buckets[index].count);
            first = MIN(first, index);
            end = index + 1;
        }
    }
    struct table *table = table_new();
    table_add_column(table, heading, COLUMN_NUMBER);
    table_add_column(table, "allocations", COLUMN_NUMBER);
    table_add_column(table, "bytes", COLUMN_NUMBER);
    table_add_column(table, "", COLUMN_TEXT);
    for (unsigned index = first; index < end; index++) {
        g_autoptr(GString) bar = g_string_new(NULL);
        for (int left = (int)ceil(buckets[index].count / highest * BAR_WIDTH); left > 0; left--)
            g_string_append(bar, bars[LEVELS]);
        table_add_cell(table, STYLE_PLAIN, "%s", unit(ldexp(1, (int)index)).text);
        table_add_cell(table, STYLE_PLAIN, "%s", units_count(buckets[index].count).text);
        table_add_cell(table, STYLE_PLAIN, "%s", units_size(buckets[index].bytes).text);
        table_add_cell(table, STYLE_POSITION, "%s", bar->str);
    }
    table_print(table);
}

void heap_print_histograms(const struct heap_profile *profile)
{
    print_histogram(profile->sizes, "size up to", units_size);
    if (!profile->recording->has_times)
        return;
    terminal_newline();
    print_histogram(profile->lifetimes, "freed within", units_duration);
    terminal_line(STYLE_DIM, "Lifetimes are good to about a millisecond. Not freed: %s.",
                  units_count(profile->totals.live_blocks).text);
}

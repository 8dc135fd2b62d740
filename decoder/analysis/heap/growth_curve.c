#include "decoder/analysis/heap/growth_curve.h"

#include <math.h>

enum { MIN_RISING_STEPS = 6, MIN_DOUBLINGS = 4, MIN_GRADUAL_STEPS = 12 };

/* Lengths are shares of the axis. */
#define MIN_RISING_LENGTH 0.4
#define MAX_PAUSE 0.25
#define ALWAYS_RECENT 0.05
#define START_UP_LENGTH 0.15
#define TEARDOWN_LENGTH 0.12
/* The last third of a rise against its middle third. Logarithmic growth gives 0.58. */
#define MIN_PACE_KEPT 0.65

struct curve {
    uint32_t count, step_count;
    double positions[HEAP_MAX_SLICES], values[HEAP_MAX_SLICES], floors[HEAP_MAX_SLICES];
    uint32_t steps[HEAP_MAX_SLICES]; /* the points at which the floor rose */
};

/* What is freed just before the end still grew until then. */
static uint32_t count_before_release(const struct growth_axis *axis, const double *values, double final_value)
{
    uint32_t last = axis->count - 1, top = last;
    for (uint32_t point = last; point > 0 && axis->positions[point] >= 1 - TEARDOWN_LENGTH; point--)
        if (values[point] > values[top])
            top = point;
    if (values[last] < values[top] / 2)
        return top + 1;
    /* The clean-up can begin in the slice in which the work ends. */
    uint32_t changed = last;
    while (changed > top && values[changed - 1] == values[last])
        changed--;
    return changed == top + 1 && final_value < values[last] / 2 ? top + 1 : axis->count;
}

static void curve_init(struct curve *curve, const struct growth_axis *axis, const double *series)
{
    for (uint32_t point = 0; point < axis->count; point++)
        curve->values[point] = series[axis->slices[point]];
    curve->count = count_before_release(axis, curve->values, series[axis->timeline->slice_count - 1]);
    double floor = INFINITY;
    for (uint32_t point = curve->count; point-- > 0;) {
        curve->floors[point] = floor = MIN(floor, curve->values[point]);
        curve->positions[point] = axis->positions[point] / axis->positions[curve->count - 1];
    }
    curve->step_count = 0;
    for (uint32_t point = 1; point < curve->count; point++)
        if (curve->floors[point] > curve->floors[point - 1])
            curve->steps[curve->step_count++] = point;
}

static double step_position(const struct curve *curve, uint32_t step)
{
    return curve->positions[curve->steps[step]];
}

static double floor_at(const struct curve *curve, double position)
{
    uint32_t point = 1;
    while (point + 1 < curve->count && curve->positions[point] < position)
        point++;
    double part =
        (position - curve->positions[point - 1]) / (curve->positions[point] - curve->positions[point - 1]);
    return curve->floors[point - 1] + CLAMP(part, 0, 1) * (curve->floors[point] - curve->floors[point - 1]);
}

/* The rise in one of `parts` equal parts between `start` and the end. */
static double rise_in(const struct curve *curve, double start, unsigned part, unsigned parts)
{
    double length = (1 - start) / parts;
    return floor_at(curve, start + length * (part + 1)) - floor_at(curve, start + length * part);
}

/* How far the series is above its floor, on average. */
static double noise_from(const struct curve *curve, uint32_t first)
{
    double sum = 0;
    for (uint32_t point = first; point < curve->count; point++)
        sum += curve->values[point] - curve->floors[point];
    return sum / (curve->count - first);
}

static bool is_still_rising(const struct curve *curve, uint32_t first_step)
{
    uint32_t last = curve->step_count - 1;
    double start = step_position(curve, first_step), end = step_position(curve, last);
    double allowed = MAX(ALWAYS_RECENT, 4 * (end - start) / (last - first_step));
    for (uint32_t step = last; step > first_step && step_position(curve, step) > (start + end) / 2; step--)
        allowed = MAX(allowed, 1.2 * (step_position(curve, step) - step_position(curve, step - 1)));
    return 1 - end <= MIN(allowed, MAX_PAUSE);
}

static bool keeps_its_pace(const struct curve *curve, double start, double block_size)
{
    double middle = rise_in(curve, start, 1, 3), last = rise_in(curve, start, 2, 3);
    if (middle < last / 4)
        return false;
    /* A leak of few blocks is uneven by chance alone. */
    if (last >= 0.12 * rise_in(curve, start, 0, 1))
        return last >= MIN_PACE_KEPT * middle - 1.5 * sqrt(middle * block_size);
    /* Most of the gain came early. What is left is a leak only if it is even: a cache's last entries are not.
     */
    double fourth = rise_in(curve, start, 3, 6), fifth = rise_in(curve, start, 4, 6), sixth = last - fifth;
    return last >= 8 * block_size && (last >= MIN_PACE_KEPT * middle || MIN(fifth, sixth) >= 0.8 * fourth);
}

/* A cache at its limit wanders, and may well end higher than it was. */
static bool stands_out_from_noise(const struct curve *curve, uint32_t first_point, double rise)
{
    double noise = noise_from(curve, first_point);
    return rise > 30 * noise || (rise > 10 * noise && rise > curve->floors[curve->count - 1] / 5);
}

/* A batch that was flushed once will be flushed again. What start-up gave back says nothing. */
static bool was_given_back_before(const struct curve *curve, uint32_t first_point, double gain)
{
    for (uint32_t point = 0; point < first_point; point++)
        if (curve->positions[point] > START_UP_LENGTH &&
            curve->values[point] - curve->floors[point] > gain / 3)
            return true;
    return false;
}

static bool judge_rising(const struct curve *curve, double block_size, struct curve_verdict *verdict)
{
    uint32_t first = curve->step_count - 1;
    while (first > 0 && step_position(curve, first) - step_position(curve, first - 1) <= MAX_PAUSE)
        first--;
    uint32_t first_point = curve->steps[first] - 1;
    double start = curve->positions[first_point];
    if (curve->step_count - first < MIN_RISING_STEPS || 1 - start < MIN_RISING_LENGTH)
        return false;
    double recent = rise_in(curve, start, 1, 2);
    if (!is_still_rising(curve, first) || !keeps_its_pace(curve, start, block_size) ||
        !stands_out_from_noise(curve, first_point, recent) ||
        was_given_back_before(curve, first_point, rise_in(curve, start, 0, 1)))
        return false;
    *verdict = (struct curve_verdict){CURVE_RISING, start, 1, rise_in(curve, start, 0, 1),
                                      recent / ((1 - start) / 2)};
    /* A start far above the later pace is a cache that shares the stack. */
    if (verdict->gain > 4 * recent)
        verdict->gain = 2 * recent;
    return true;
}

static bool judge_doubling(const struct curve *curve, struct curve_verdict *verdict)
{
    uint32_t last = curve->step_count - 1;
    double factor = 0, final = curve->floors[curve->count - 1];
    for (uint32_t step = curve->step_count - MIN_DOUBLINGS; step <= last; step++) {
        double before = curve->floors[curve->steps[step] - 1];
        factor = before > 0 ? curve->floors[curve->steps[step]] / before : 0;
        if (factor < 1.4)
            return false;
    }
    double end = step_position(curve, last), gap = end - step_position(curve, last - 1);
    double earlier_gap = step_position(curve, last - 1) - step_position(curve, last - 2);
    if (factor > 4.5 || gap < 1.1 * earlier_gap || end + 1.1 * factor * gap < 1 || end < MIN_RISING_LENGTH ||
        noise_from(curve, 0) > final / 20)
        return false;
    *verdict = (struct curve_verdict){CURVE_DOUBLING, 0, end, final - curve->floors[0], final / factor / end};
    return true;
}

static bool judge_levelled(const struct curve *curve, struct curve_verdict *verdict)
{
    double gain = curve->floors[curve->count - 1] - curve->floors[0];
    if (curve->step_count < MIN_GRADUAL_STEPS || gain < 6 * noise_from(curve, 0))
        return false;
    uint32_t step = 0;
    while (step + 1 < curve->step_count && curve->floors[curve->steps[step]] - curve->floors[0] < 0.98 * gain)
        step++;
    *verdict =
        (struct curve_verdict){CURVE_LEVELLED, step_position(curve, 0), step_position(curve, step), gain, 0};
    return true;
}

struct curve_verdict growth_curve_judge(const struct growth_axis *axis, const double *series,
                                        double block_size)
{
    struct curve curve = {0};
    curve_init(&curve, axis, series);
    struct curve_verdict verdict = {CURVE_OTHER, 0, 0, 0, 0};
    if (curve.step_count >= MIN_DOUBLINGS && !judge_doubling(&curve, &verdict) &&
        !judge_rising(&curve, block_size, &verdict))
        judge_levelled(&curve, &verdict);
    return verdict;
}

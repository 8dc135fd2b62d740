#include "decoder/analysis/heap/growth_curve.h"

#include <math.h>

/* Lengths are shares of the run. scripts/growth-rates measures what a change to any of these does. */
/* A rise has to last, and a shorter one needs more steps: 4 over half the run, or 20 over a tenth. */
#define MIN_LENGTH 0.1
#define MIN_STEPS 4
#define MIN_STEPS_TIMES_LENGTH 2
/* No pause takes more than this of the rise, and the last is hardly longer than the others, or short. */
#define MAX_PAUSE_SHARE 0.4
#define LAST_PAUSE_FACTOR 1.25
#define SHORT_PAUSE 0.03
/* A pause ends an earlier rise if it is this many times longer than a short one, and than all after it. */
#define BREAK_FACTOR 3
/* A series that only wanders seldom gains this many times its deepest fall, or rises for this many times its
 * longest swing. */
#define CLEAR_OF_FALLS 6
#define CLEAR_OF_SWINGS 6
/* A rise adds this share to what the stack held, as a full cache drifts too. One of few steps doubles it, as
 * a buffer for the largest request so far adds a little now and then. */
#define MIN_GAIN_SHARE 0.01
/* An even rise has the centre of its gain at 0.5, and one that slows down earlier: a square root at 0.33. */
#define EVEN_CENTRE 0.46
#define EARLIEST_CENTRE 0.38
#define LATEST_CENTRE 0.8
/* A cache on the same stack may have filled first. The rest of the rise must then be even beyond doubt, and
 * is judged over a share between these two. */
#define SHORTEST_AFTER_WARM_UP 0.4
#define LONGEST_AFTER_WARM_UP 0.6
#define SURELY_EVEN_CENTRE 0.475

enum { PACE_PARTS = 16, DOUBLINGS = 3, MIN_GRADUAL_STEPS = 12 };

struct curve {
    const struct growth_point *points;
    double floors[HEAP_MAX_SLICES];
    uint32_t last;                   /* the last point that is believed */
    uint32_t steps[HEAP_MAX_SLICES]; /* the points at which the floor rose */
    uint32_t step_count;
    double deepest_fall;  /* the most bytes that were given back */
    double longest_swing; /* the longest stay above the floor */
};

static double position_of(const struct curve *curve, uint32_t point)
{
    return curve->points[point].position;
}

static double gain_since(const struct curve *curve, uint32_t point)
{
    return curve->floors[curve->last] - curve->floors[point];
}

static double length_since(const struct curve *curve, uint32_t point)
{
    return position_of(curve, curve->last) - position_of(curve, point);
}

static uint32_t last_before_clean_up(const struct growth_clock *clock, const double *lows)
{
    uint32_t top = clock->count - 1;
    for (uint32_t point = top;
         point-- > 0 && clock->points[point + 1].position >= 1 - GROWTH_CLEAN_UP_LENGTH;)
        if (lows[clock->points[point].slice] > lows[clock->points[top].slice])
            top = point;
    return top;
}

static void find_floor(struct curve *curve, const double *lows)
{
    double floor = INFINITY;
    for (uint32_t point = curve->last + 1, on_floor = curve->last; point-- > 0;) {
        double low = lows[curve->points[point].slice];
        curve->floors[point] = floor = MIN(floor, low);
        curve->deepest_fall = MAX(curve->deepest_fall, low - floor);
        if (low > floor)
            curve->longest_swing = MAX(curve->longest_swing, position_of(curve, on_floor) -
                                                                 (point ? position_of(curve, point - 1) : 0));
        else
            on_floor = point;
    }
}

/* What came at the very end, no more and no longer ago than the series has given back before, may yet go. */
static void drop_last_swing(struct curve *curve)
{
    uint32_t point = curve->last;
    while (point > 0 && curve->deepest_fall > 0 && length_since(curve, point) < curve->longest_swing &&
           gain_since(curve, point) < curve->deepest_fall)
        point--;
    curve->last = point;
}

static void curve_init(struct curve *curve, const struct growth_clock *clock, const double *lows,
                       bool has_ended)
{
    *curve = (struct curve){.points = clock->points,
                            .last = has_ended ? last_before_clean_up(clock, lows) : clock->count - 1};
    find_floor(curve, lows);
    drop_last_swing(curve);
    for (uint32_t point = 1; point <= curve->last; point++)
        if (curve->floors[point] > curve->floors[point - 1])
            curve->steps[curve->step_count++] = point;
}

/* Where the gain lies between `start` and the end, from 0 to 1, and how far chance alone would move that. */
struct centre {
    double share, error;
};

static struct centre centre_since(const struct curve *curve, uint32_t start)
{
    double length = length_since(curve, start), gain = gain_since(curve, start);
    double centre = 0, unevenness = 0, level = curve->floors[start], previous = 0;
    for (uint32_t part = 0, point = start + 1; part < PACE_PARTS; part++) {
        double end = position_of(curve, start) + length * (part + 1) / PACE_PARTS;
        while (point < curve->last && (position_of(curve, point) <= end || part + 1 == PACE_PARTS))
            point++;
        double tick = position_of(curve, point) - position_of(curve, point - 1);
        double ahead = tick > 0 ? MAX(position_of(curve, point) - end, 0) / tick : 0;
        double next_level = curve->floors[point] - ahead * (curve->floors[point] - curve->floors[point - 1]);
        double share = (next_level - level) / gain;
        centre += share * (part + 0.5) / PACE_PARTS;
        /* Neighbours differ by chance, and hardly by the trend. */
        unevenness += part ? (share - previous) * (share - previous) / 2 : 0;
        previous = share;
        level = next_level;
    }
    return (struct centre){centre, sqrt(unevenness / 12)};
}

/* The point that is furthest above a straight line from `start` to the end. */
static uint32_t knee_since(const struct curve *curve, uint32_t start)
{
    double pace = gain_since(curve, start) / length_since(curve, start), most = 0;
    uint32_t knee = start;
    for (uint32_t point = start; point < curve->last; point++) {
        double lead = pace * length_since(curve, point) - gain_since(curve, point);
        knee = lead > most ? point : knee;
        most = MAX(most, lead);
    }
    return knee;
}

/* Goes back from `point` for as long as the floor rose at about its later pace. */
static uint32_t end_of_warm_up(const struct curve *curve, uint32_t start, uint32_t point)
{
    double pace = gain_since(curve, point) / length_since(curve, point);
    while (point > start && gain_since(curve, point - 1) <= 1.25 * pace * length_since(curve, point - 1))
        point--;
    return point;
}

/* Moves `start` past a warm-up, if there was one. */
static bool keeps_its_pace(const struct curve *curve, uint32_t *start)
{
    uint32_t first_step = *start + 1;
    struct centre whole = centre_since(curve, first_step);
    if (whole.share >= MAX(EVEN_CENTRE - 1.5 * whole.error, EARLIEST_CENTRE))
        return whole.share <= LATEST_CENTRE;
    double length = length_since(curve, first_step);
    uint32_t point = knee_since(curve, first_step);
    while (length_since(curve, point + 1) >= LONGEST_AFTER_WARM_UP * length)
        point++;
    if (length_since(curve, point) < SHORTEST_AFTER_WARM_UP * length || gain_since(curve, point) <= 0)
        return false;
    struct centre rest = centre_since(curve, point);
    *start = end_of_warm_up(curve, *start, point);
    return rest.share - rest.error / 2 >= SURELY_EVEN_CENTRE && rest.error < 0.05;
}

static bool is_clear_of_chance(const struct curve *curve, uint32_t start)
{
    double least_share = curve->step_count < MIN_GRADUAL_STEPS ? 1 : MIN_GAIN_SHARE;
    if (gain_since(curve, start + 1) < least_share * curve->floors[start + 1])
        return false;
    return gain_since(curve, start) >= CLEAR_OF_FALLS * curve->deepest_fall ||
           length_since(curve, start) >= CLEAR_OF_SWINGS * curve->longest_swing;
}

static struct curve_verdict verdict_since(const struct curve *curve, enum curve_shape shape, uint32_t start)
{
    return (struct curve_verdict){shape, &curve->points[start],
                                  &curve->points[curve->steps[curve->step_count - 1]],
                                  gain_since(curve, start)};
}

static bool lasts(const struct curve *curve, uint32_t first_step, double longest_pause, double last_pause)
{
    uint32_t steps = curve->step_count - first_step;
    double length = length_since(curve, curve->steps[first_step]);
    return length >= MIN_LENGTH && steps >= MIN_STEPS && steps * length >= MIN_STEPS_TIMES_LENGTH &&
           MAX(longest_pause, last_pause) <= MAX_PAUSE_SHARE * length &&
           last_pause <= MAX(SHORT_PAUSE, LAST_PAUSE_FACTOR * longest_pause);
}

/* Tries each step that follows a break as the start, the latest first. */
static bool judge_rising(const struct curve *curve, struct curve_verdict *verdict)
{
    double last_pause = length_since(curve, curve->steps[curve->step_count - 1]), longest_pause = 0;
    for (uint32_t step = curve->step_count; step-- > 0;) {
        uint32_t start = curve->steps[step] - 1;
        double pause =
            step ? position_of(curve, start) - position_of(curve, curve->steps[step - 1]) : INFINITY;
        if (pause >= BREAK_FACTOR * MAX(MAX(longest_pause, last_pause), SHORT_PAUSE) &&
            lasts(curve, step, longest_pause, last_pause) && keeps_its_pace(curve, &start) &&
            is_clear_of_chance(curve, start)) {
            *verdict = verdict_since(curve, CURVE_RISING, start);
            return true;
        }
        longest_pause = MAX(longest_pause, pause);
    }
    return false;
}

/* A buffer that fills at an even pace waits longer for each step, by the factor that it grows by. */
static bool judge_doubling(const struct curve *curve, struct curve_verdict *verdict)
{
    const uint32_t *last = &curve->steps[curve->step_count - 1];
    if (curve->step_count < DOUBLINGS + 2 || curve->longest_swing > 2 * SHORT_PAUSE)
        return false;
    double next_wait = 0;
    for (const uint32_t *step = last - DOUBLINGS + 1; step <= last; step++) {
        double factor = curve->floors[step[0]] / MAX(curve->floors[step[-1]], 1);
        double wait = position_of(curve, step[0]) - position_of(curve, step[-1]);
        if (factor < 1.2 || (next_wait > 0 && (wait < next_wait / 1.5 || wait > next_wait * 1.5)))
            return false;
        next_wait = wait * factor;
    }
    if (length_since(curve, *last) > 1.1 * next_wait || length_since(curve, curve->steps[0]) < 0.5)
        return false;
    *verdict = verdict_since(curve, CURVE_DOUBLING, curve->steps[0] - 1);
    return true;
}

static void judge_levelled(const struct curve *curve, struct curve_verdict *verdict)
{
    if (curve->step_count < MIN_GRADUAL_STEPS || gain_since(curve, 0) < CLEAR_OF_FALLS * curve->deepest_fall)
        return;
    uint32_t full = 0;
    while (gain_since(curve, full) > 0.02 * gain_since(curve, 0))
        full++;
    uint32_t start = curve->steps[0] - 1;
    if (length_since(curve, start) > 0 && centre_since(curve, start).share < 0.5)
        *verdict = (struct curve_verdict){CURVE_LEVELLED, &curve->points[start], &curve->points[full],
                                          gain_since(curve, start)};
}

struct curve_verdict growth_curve_judge(const struct growth_clock *clock, const double *lows, bool has_ended)
{
    struct curve curve;
    curve_init(&curve, clock, lows, has_ended);
    struct curve_verdict verdict = {.shape = CURVE_OTHER};
    if (curve.step_count >= MIN_STEPS && !judge_doubling(&curve, &verdict) && !judge_rising(&curve, &verdict))
        judge_levelled(&curve, &verdict);
    return verdict;
}

#include <math.h>
#include <stdint.h>

#include "internal/simd.h"
#include "spot.h"

enum { LANES = 16, REACH = EV_SPOT_REACH, BATCH = EV_SPOT_BATCH, SPARE = EV_SPOT_SPARE };

/* Of `frames` stream frames at once, to keep the multipliers busy. Their costs are `stride` apart. */
EV_INLINE void frame_costs(const float *restrict templates, int32_t cells, int32_t values, const float *restrict stream,
                           int32_t step, int frames, float *restrict costs, int32_t stride)
{
    for (int32_t cell = 0; cell < cells; cell += LANES) {
        float sums[BATCH][LANES];
        for (int frame = 0; frame < frames; frame++)
            for (int lane = 0; lane < LANES; lane++)
                sums[frame][lane] = 0;
        for (int32_t value = 0; value < values; value++, templates += LANES)
#pragma GCC unroll 4
            for (int frame = 0; frame < frames; frame++)
#pragma GCC unroll 4
                for (int lane = 0; lane < LANES; lane++)
                    sums[frame][lane] += stream[frame * step + value] * templates[lane];
        for (int frame = 0; frame < frames; frame++)
            for (int lane = 0; lane < LANES; lane++)
                costs[frame * stride + cell + lane] = 1 - sums[frame][lane];
    }
}

/* Of one template. Returns where its first cell's are: each frame's begin on a whole vector before that. */
EV_HOT static const float *template_costs(const ev_spotter *spotter, int32_t which, const float *stream, int32_t step,
                                          int32_t frames, float *costs)
{
    const int32_t block = (spotter->first[which] - REACH) / LANES * LANES, skip = spotter->first[which] - block;
    const int32_t values = spotter->values, length = spotter->length[which], stride = length + SPARE;
    const float *templates = spotter->templates + block * values;
    int32_t at = 0;
    for (; at + BATCH <= frames; at += BATCH)
        frame_costs(templates, skip + length, values, stream + at * step, step, BATCH, costs + at * stride, stride);
    for (; at < frames; at++)
        frame_costs(templates, skip + length, values, stream + at * step, step, 1, costs + at * stride, stride);
    return costs + skip;
}

typedef struct {
    float by_advance[REACH + 1];
} options;

/* The totals with which cell 0 can be reached. `before` and `costs` are read back to -REACH. */
EV_INLINE options options_at(const ev_spotter *spotter, const float *before, const float *costs, float speech)
{
    const float misfit = costs[0] > spotter->misfit_from ? costs[0] - spotter->misfit_from : 0;
    const float two = costs[0] + costs[-1] + spotter->hurry_cost;
    return (options){{before[0] + spotter->pause_cost + speech * misfit, before[-1] + costs[0], before[-2] + two,
                      before[-3] + two + costs[-2] + spotter->hurry_cost}};
}

/* Advances `length` cells by one frame. If it `tracks`, also carries each cell's start along. */
EV_INLINE void advance(const ev_spotter *spotter, int32_t length, const float *restrict costs, float speech,
                       const float *restrict before, float *restrict after, int tracks,
                       const int32_t *restrict began, int32_t *restrict begins)
{
    const ev_spotter local = *spotter;
    for (int32_t cell = 0; cell < length; cell++) {
        const options reached = options_at(&local, before + cell, costs + cell, speech);
        float best = reached.by_advance[0];
        int32_t start = tracks ? began[cell] : 0;
        for (int by = 1; by <= REACH; by++) {
            const int32_t other = tracks ? began[cell - by] : 0;
            start = reached.by_advance[by] < best ? other : start;
            best = reached.by_advance[by] < best ? reached.by_advance[by] : best;
        }
        after[cell] = best;
        if (tracks)
            begins[cell] = start;
    }
}

EV_HOT static void push(const ev_spotter *spotter, int32_t which, const float *stream, const float *speech, int32_t step,
                        int32_t now, int32_t frames, float *mean_costs, int32_t *starts)
{
    const int32_t first = spotter->first[which], length = spotter->length[which];
    const float *costs = 0;
    for (int32_t frame = 0; frame < frames; frame++, now++, costs += length + SPARE) {
        if (frame % BATCH == 0)
            costs = template_costs(spotter, which, stream + frame * step, step,
                                   frames - frame < BATCH ? frames - frame : BATCH, spotter->costs);
        const int32_t before = first + now % 2 * spotter->cells, after = first + (now + 1) % 2 * spotter->cells;
        spotter->totals[before - 1] = 0;
        spotter->starts[before - 1] = now;
        advance(spotter, length, costs, speech[frame * step], spotter->totals + before, spotter->totals + after, 1,
                spotter->starts + before, spotter->starts + after);
        mean_costs[frame * spotter->count] = spotter->totals[after + length - 1] / length;
        starts[frame * spotter->count] = spotter->starts[after + length - 1];
    }
}

/* A template at a time, so that it stays in cache however many there are. */
void ev_spot_push(const ev_spotter *spotter, const float *stream, const float *speech, int32_t step, int32_t now,
                  int32_t frames, float *mean_costs, int32_t *starts)
{
    for (int32_t which = 0; which < spotter->count; which++)
        push(spotter, which, stream, speech, step, now, frames, mean_costs + which, starts + which);
}

EV_HOT static int32_t path_of(const ev_spotter *spotter, int32_t which, const float *stream, const float *speech,
                              int32_t step, int32_t frames, float *scratch, float *totals, int32_t *path)
{
    const int32_t length = spotter->length[which], width = length + REACH, cost_width = length + SPARE;
    const float *costs = template_costs(spotter, which, stream, step, frames, scratch);
    for (int32_t cell = 0; cell < (frames + 1) * width; cell++)
        totals[cell] = INFINITY;
    totals += REACH;
    for (int32_t frame = 0; frame < frames; frame++) {
        const float *row = costs + frame * cost_width;
        totals[frame * width - 1] = 0;
        advance(spotter, length, row, speech[frame * step], totals + frame * width, totals + (frame + 1) * width, 0, 0, 0);
    }
    int32_t cell = length - 1;
    if (!(totals[frames * width + cell] < INFINITY))
        return 0;
    for (int32_t frame = frames - 1; frame >= 0 && cell >= 0; frame--) {
        const options reached =
            options_at(spotter, totals + frame * width + cell, costs + frame * cost_width + cell, speech[frame * step]);
        int best = 0;
        for (int by = 1; by <= REACH; by++)
            best = reached.by_advance[by] < reached.by_advance[best] ? by : best;
        while (best--)
            path[cell--] = frame;
    }
    return cell < 0;
}

int32_t ev_spot_path(const ev_spotter *spotter, int32_t which, const float *stream, const float *speech, int32_t step,
                     int32_t frames, float *costs, float *totals, int32_t *path)
{
    return path_of(spotter, which, stream, speech, step, frames, costs, totals, path);
}

/* Two sweeps of one recurrence. With an epoch's two values a row the recurrence itself is the cost, so it
   runs in vectors along anti-diagonals. With more, the distances are, so they are found for strips of
   rows that share each load of `b`. Paths come from the strips. */
#include <math.h>
#include <stddef.h>
#include <stdint.h>

#include "dtw.h"
#include "internal/simd.h"

/* Loops run to a multiple of the widest vector, into padding, so that none needs a scalar tail. */
#define LANES 16
#define STRIP_ROWS 4
#define DIMS_A_PASS 4

enum { FROM_BOTH, FROM_A, FROM_B };

typedef struct {
    const float *a, *b;
    int32_t n, m, dims, band;
} warping;

typedef struct {
    ptrdiff_t first, stop;
} range;

EV_INLINE ptrdiff_t rounded_up(ptrdiff_t count, ptrdiff_t power_of_two) {
    return (count + power_of_two - 1) & -power_of_two;
}

EV_INLINE ptrdiff_t stride_of(const warping *task) {
    return rounded_up(task->n > task->m ? task->n : task->m, LANES) + LANES;
}

EV_INLINE float *aligned(float *scratch) {
    return scratch + (-(uintptr_t)scratch / sizeof(float)) % LANES;
}

/* Keeps the x in `cells` for which |x * step - centre| <= band * (n + m - 2) / 2. */
EV_INLINE range in_band(const warping *task, range cells, int64_t centre, int64_t step) {
    if (task->band <= 0 || !step)
        return cells;
    int64_t reach = task->band * ((int64_t)task->n + task->m - 2) / 2;
    int64_t first = (centre - reach + step - 1) / step, stop = (centre + reach) / step + 1;
    return (range){first > cells.first ? first : cells.first, stop < cells.stop ? stop : cells.stop};
}

EV_INLINE range rows_on_diagonal(const warping *task, ptrdiff_t k) {
    range rows = {k < task->m ? 0 : k - task->m + 1, k < task->n ? k + 1 : task->n};
    return in_band(task, rows, k * (task->n - 1), (int64_t)task->n + task->m - 2);
}

EV_INLINE range columns_on_row(const warping *task, ptrdiff_t i) {
    return in_band(task, (range){0, task->m}, i * (task->m - 1), task->n - 1);
}

EV_INLINE ptrdiff_t widest_strip(const warping *task) {
    if (task->band <= 0 || task->n == 1)
        return task->m;
    int64_t sweep = (STRIP_ROWS - 1) * (int64_t)task->m + task->band * ((int64_t)task->n + task->m);
    int64_t widest = sweep / (task->n - 1) + 1;
    return widest < task->m ? widest : task->m;
}

int64_t ev_dtw_scratch_size(int32_t n, int32_t m, int32_t dims) {
    ptrdiff_t padded = rounded_up(dims, DIMS_A_PASS), stride = stride_of(&(warping){.n = n, .m = m});
    return (padded + STRIP_ROWS + 1) * stride + STRIP_ROWS * padded + 2 * LANES;
}

int64_t ev_dtw_moves_size(int32_t n, int32_t m, int32_t band) {
    return n * (int64_t)widest_strip(&(warping){.n = n, .m = m, .band = band});
}

EV_INLINE void fill(float *values, ptrdiff_t first, ptrdiff_t stop, float value) {
    for (ptrdiff_t i = first; i < stop; i++)
        values[i] = value;
}

EV_INLINE void transpose(const warping *task, const float *rows, ptrdiff_t count, ptrdiff_t step, float *to) {
    for (ptrdiff_t dim = 0; dim < task->dims; dim++, to += stride_of(task)) {
        for (ptrdiff_t i = 0; i < count; i++)
            to[i] = rows[i * step + dim];
        fill(to + count, 0, LANES, 0);
    }
}

EV_INLINE float lesser(float a, float b) {
    return a < b ? a : b;
}

EV_INLINE void relax_diagonal(float *restrict now, const float *restrict last, const float *restrict older,
                              const float *restrict a, const float *restrict b, ptrdiff_t stride,
                              ptrdiff_t count) {
    for (ptrdiff_t i = 0; i < count; i++) {
        float first = a[i] - b[i], second = a[stride + i] - b[stride + i];
        float cost = sqrtf(first * first + second * second);
        now[i] = lesser(lesser(last[i - 1], last[i]), older[i - 1] + cost) + cost;
    }
}

/* With `b` reversed, a diagonal reads both sequences at consecutive addresses. */
EV_HOT static float sweep_diagonals(const warping *given, float *scratch) {
    const warping copy = *given, *task = &copy; /* No store can change a copy, so it stays in registers. */
    const ptrdiff_t n = task->n, m = task->m, stride = stride_of(task);
    float *a = aligned(scratch), *b = a + 2 * stride;
    float *now = b + 2 * stride + LANES, *last = now + stride, *older = last + stride;
    transpose(task, task->a, n, 2, a);
    transpose(task, task->b + 2 * (m - 1), m, -2, b);
    fill(now, -1, 3 * stride, INFINITY);
    older[-1] = 0;

    for (ptrdiff_t k = 0; k < n + m - 1; k++) {
        const range rows = rows_on_diagonal(task, k);
        const ptrdiff_t i = rows.first, count = rounded_up(rows.stop - i, LANES);
        relax_diagonal(now + i, last + i, older + i, a + i, b + (m - 1 - k + i), stride, count);
        /* The next two diagonals reach at most one cell past either end of this one. */
        now[i - 1] = now[rows.stop] = INFINITY;
        float *spare = older;
        older = last;
        last = now;
        now = spare;
    }
    return last[n - 1];
}

/* Adds DIMS_A_PASS squared differences to each cell of a strip. */
EV_INLINE void add_squares(float *restrict sums, const float *restrict a, const float *restrict b,
                           ptrdiff_t dims, ptrdiff_t stride, ptrdiff_t count, int fresh) {
#pragma GCC ivdep
    for (ptrdiff_t j = 0; j < count; j++)
        for (int row = 0; row < STRIP_ROWS; row++) {
            float sum = fresh ? 0 : sums[row * stride + j];
            for (int dim = 0; dim < DIMS_A_PASS; dim++) {
                float gap = b[dim * stride + j] - a[row * dims + dim];
                sum += gap * gap;
            }
            sums[row * stride + j] = sum;
        }
}

/* Turns `above` from the totals of the row before into those `rows` later. Each cell waits for its left
   neighbour, so going down a column first lets the CPU overlap the rows. */
EV_INLINE void relax_strip(float *restrict above, const float *restrict costs, uint8_t *restrict moves,
                           ptrdiff_t stride, ptrdiff_t width, ptrdiff_t count, int rows) {
    float left[STRIP_ROWS], top_corner = above[-1];
    fill(left, 0, rows, INFINITY);
    for (ptrdiff_t j = 0; j < count; j++) {
        float corner = top_corner, up = top_corner = above[j];
        for (int row = 0; row < rows; row++) {
            float cost = costs[row * stride + j];
            float side = lesser(up, left[row]) + cost, both = corner + 2 * cost;
            if (moves)
                moves[row * width + j] = (uint8_t)((side < both) * (FROM_B - (up < left[row])));
            corner = left[row];
            up = left[row] = lesser(side, both);
        }
        above[j] = up;
    }
    above[-1] = INFINITY;
}

EV_HOT static float sweep_strips(const warping *given, float *scratch, uint8_t *moves) {
    const warping copy = *given, *task = &copy;
    const ptrdiff_t stride = stride_of(task), dims = rounded_up(task->dims, DIMS_A_PASS);
    const ptrdiff_t width = widest_strip(task);
    float *b = aligned(scratch), *costs = b + dims * stride, *above = costs + STRIP_ROWS * stride + LANES;
    float *a = above + stride;
    transpose(task, task->b, task->m, task->dims, b);
    fill(b, task->dims * stride, dims * stride, 0);
    fill(a, 0, STRIP_ROWS * dims, 0);
    fill(above, 0, task->m, INFINITY);
    above[-1] = 0;

    for (ptrdiff_t top = 0; top < task->n; top += STRIP_ROWS) {
        const ptrdiff_t rows = task->n - top < STRIP_ROWS ? task->n - top : STRIP_ROWS;
        const range strip = {columns_on_row(task, top).first, columns_on_row(task, top + rows - 1).stop};
        const ptrdiff_t first = strip.first, count = strip.stop - first, padded = rounded_up(count, LANES);
        for (ptrdiff_t row = 0; row < rows; row++)
            for (ptrdiff_t dim = 0; dim < task->dims; dim++)
                a[row * dims + dim] = task->a[(top + row) * task->dims + dim];
        add_squares(costs, a, b + first, dims, stride, padded, 1);
        for (ptrdiff_t dim = DIMS_A_PASS; dim < dims; dim += DIMS_A_PASS)
            add_squares(costs, a + dim, b + dim * stride + first, dims, stride, padded, 0);
        for (ptrdiff_t row = 0; row < rows; row++) {
            float *cost = costs + row * stride;
            for (ptrdiff_t j = 0; j < padded; j++)
                cost[j] = sqrtf(cost[j]);
            const range columns = columns_on_row(task, top + row);
            fill(cost, 0, columns.first - first, INFINITY);
            fill(cost, columns.stop - first, count, INFINITY);
        }

        if (rows < STRIP_ROWS)
            for (ptrdiff_t row = 0; row < rows; row++)
                relax_strip(above + first, costs + row * stride, moves ? moves + (top + row) * width : NULL,
                            stride, width, count, 1);
        else if (moves)
            relax_strip(above + first, costs, moves + top * width, stride, width, count, STRIP_ROWS);
        else
            relax_strip(above + first, costs, NULL, stride, width, count, STRIP_ROWS);
    }
    return above[task->m - 1];
}

static float normalised(const warping *task, float total) {
    float distance = total / ((float)task->n + (float)task->m);
    return distance < INFINITY ? distance : INFINITY;
}

float ev_dtw_distance(const float *a, const float *b, int32_t n, int32_t m,
                      int32_t dims, int32_t band, float *scratch) {
    const warping *task = &(warping){a, b, n, m, dims, band};
    float total = dims == 2 ? sweep_diagonals(task, scratch) : sweep_strips(task, scratch, NULL);
    return normalised(task, total);
}

int32_t ev_dtw_path(const float *a, const float *b, int32_t n, int32_t m, int32_t dims,
                    int32_t band, float *scratch, uint8_t *moves, int32_t *pairs, float *distance) {
    const warping *task = &(warping){a, b, n, m, dims, band};
    int32_t at = n + m - 1;
    *distance = normalised(task, sweep_strips(task, scratch, moves));
    if (*distance == INFINITY)
        return at;
    const ptrdiff_t width = widest_strip(task);
    for (int32_t i = n - 1, j = m - 1; i >= 0 && j >= 0;) {
        at--;
        pairs[2 * at] = i;
        pairs[2 * at + 1] = j;
        uint8_t move = moves[i * width + j - columns_on_row(task, i - i % STRIP_ROWS).first];
        i -= move != FROM_B;
        j -= move != FROM_A;
    }
    return at;
}

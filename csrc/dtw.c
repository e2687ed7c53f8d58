/* The cells of an anti-diagonal do not depend on each other, so each is one vector loop. With `a`
   transposed, and `b` transposed and reversed, that loop reads both at consecutive addresses. */
#include <math.h>
#include <stddef.h>
#include <stdint.h>

#include "dtw.h"
#include "internal/simd.h"

/* Loops run to a multiple of the widest vector, into padding, so that none needs a scalar tail. */
#define LANES 16
#define ABANDON_PERIOD 16
#define DIMS_A_PASS 8

enum { FROM_BOTH, FROM_A, FROM_B };

typedef struct {
    ptrdiff_t first, count; /* Rows of `a`. */
} diagonal;

EV_INLINE ptrdiff_t padded(ptrdiff_t count) {
    return (count + LANES - 1) & -LANES;
}

EV_INLINE ptrdiff_t stride_of(const ev_dtw *task) {
    return padded(task->n > task->m ? task->n : task->m) + LANES;
}

EV_INLINE ptrdiff_t widest_diagonal(const ev_dtw *task) {
    ptrdiff_t widest = task->n < task->m ? task->n : task->m;
    return task->band > 0 && task->band < widest ? task->band + 1 : widest;
}

EV_INLINE diagonal diagonal_at(const ev_dtw *task, ptrdiff_t k) {
    ptrdiff_t first = k < task->m ? 0 : k - task->m + 1, last = k < task->n ? k : task->n - 1;
    if (task->band > 0 && k > 0) {
        int64_t steps = (int64_t)task->n + task->m - 2, centre = 2 * k * (task->n - 1);
        int64_t low = (centre - task->band * steps + 2 * steps - 1) / (2 * steps);
        int64_t high = (centre + task->band * steps) / (2 * steps);
        first = low > first ? low : first;
        last = high < last ? high : last;
    }
    return (diagonal){first, last - first + 1};
}

int64_t ev_dtw_scratch_size(const ev_dtw *task) {
    return (2 * (int64_t)task->dims + 4) * stride_of(task) + 2 * LANES;
}

int64_t ev_dtw_moves_size(const ev_dtw *task) {
    return ((int64_t)task->n + task->m - 1) * widest_diagonal(task);
}

EV_INLINE void transpose(const ev_dtw *task, const float *rows, ptrdiff_t count, ptrdiff_t step, float *to) {
    const ptrdiff_t stride = stride_of(task);
    for (ptrdiff_t dim = 0; dim < task->dims; dim++, to += stride) {
        float scale = task->weights ? sqrtf(task->weights[dim]) : 1;
        for (ptrdiff_t i = 0; i < count; i++)
            to[i] = scale * rows[i * step + dim];
        for (ptrdiff_t i = count; i < count + LANES; i++)
            to[i] = 0;
    }
}

EV_INLINE float squared_gap(const float *a, const float *b, ptrdiff_t stride, int dims) {
    float sum = (a[0] - b[0]) * (a[0] - b[0]);
    for (int dim = 1; dim < dims; dim++)
        sum += (a[dim * stride] - b[dim * stride]) * (a[dim * stride] - b[dim * stride]);
    return sum;
}

EV_INLINE void add_squares(float *restrict sums, const float *restrict a, const float *restrict b,
                           ptrdiff_t stride, ptrdiff_t count, int dims, int fresh) {
    for (ptrdiff_t i = 0; i < count; i++)
        sums[i] = fresh ? squared_gap(a + i, b + i, stride, dims) : sums[i] + squared_gap(a + i, b + i, stride, dims);
}

EV_INLINE void sum_squares(float *sums, const float *a, const float *b, ptrdiff_t stride, ptrdiff_t count,
                           ptrdiff_t dims) {
    ptrdiff_t dim = dims < DIMS_A_PASS ? 1 : DIMS_A_PASS;
    if (dim == 1)
        add_squares(sums, a, b, stride, count, 1, 1);
    else
        add_squares(sums, a, b, stride, count, DIMS_A_PASS, 1);
    for (; dim + DIMS_A_PASS <= dims; dim += DIMS_A_PASS)
        add_squares(sums, a + dim * stride, b + dim * stride, stride, count, DIMS_A_PASS, 0);
    for (; dim < dims; dim++)
        add_squares(sums, a + dim * stride, b + dim * stride, stride, count, 1, 0);
}

/* With `dims` of 0 the squared distances are ready in `a`. Short rows are summed here, in one pass. */
EV_INLINE void relax(float *restrict now, const float *restrict last, const float *restrict older,
                     const float *restrict a, const float *restrict b, ptrdiff_t stride, ptrdiff_t count,
                     int dims) {
    for (ptrdiff_t i = 0; i < count; i++) {
        float cost = sqrtf(dims ? squared_gap(a + i, b + i, stride, dims) : a[i]);
        float side = last[i - 1] < last[i] ? last[i - 1] : last[i], corner = older[i - 1] + cost;
        now[i] = (side < corner ? side : corner) + cost;
    }
}

EV_INLINE void note_moves(uint8_t *restrict moves, const float *restrict last, const float *restrict older,
                          const float *restrict squares, ptrdiff_t count) {
    for (ptrdiff_t i = 0; i < count; i++) {
        float side = last[i - 1] < last[i] ? last[i - 1] : last[i], corner = older[i - 1] + sqrtf(squares[i]);
        moves[i] = side < corner ? (last[i - 1] < last[i] ? FROM_A : FROM_B) : FROM_BOTH;
    }
}

EV_INLINE int any_within(const float *totals, diagonal cells, float bound) {
    int found = 0;
    for (ptrdiff_t i = 0; i < cells.count; i++)
        found |= totals[cells.first + i] <= bound;
    return found;
}

EV_HOT static float warp(const ev_dtw *given, float limit, float *scratch, uint8_t *moves) {
    const ev_dtw copy = *given, *task = &copy; /* No store can change a copy, so it stays in registers. */
    const ptrdiff_t n = task->n, m = task->m, dims = task->dims, stride = stride_of(task);
    float *a = scratch + (-(uintptr_t)scratch / sizeof(float)) % LANES, *b = a + dims * stride;
    float *squares = b + dims * stride, *now = squares + stride + LANES, *last = now + stride, *older = last + stride;
    transpose(task, task->a, n, dims, a);
    transpose(task, task->b + (m - 1) * dims, m, -dims, b);
    for (ptrdiff_t i = -1; i < 3 * stride; i++)
        now[i] = INFINITY;
    older[-1] = 0;

    /* A little slack, so that rounding never abandons a distance equal to the limit. */
    const float bound = limit * (float)(n + m) * 1.000001f;
    for (ptrdiff_t k = 0; k < n + m - 1; k++) {
        const diagonal cells = diagonal_at(task, k);
        const ptrdiff_t i = cells.first, count = padded(cells.count);
        const float *a_cells = a + i, *b_cells = b + (m - 1 - k + i);
        if (dims == 2 && !moves)
            relax(now + i, last + i, older + i, a_cells, b_cells, stride, count, 2);
        else if (dims == 3 && !moves)
            relax(now + i, last + i, older + i, a_cells, b_cells, stride, count, 3);
        else {
            sum_squares(squares, a_cells, b_cells, stride, count, dims);
            relax(now + i, last + i, older + i, squares, NULL, stride, count, 0);
            if (moves)
                note_moves(moves + k * widest_diagonal(task), last + i, older + i, squares, cells.count);
        }
        /* The next two diagonals reach at most one cell past either end of this one. */
        now[i - 1] = now[i + cells.count] = INFINITY;

        /* Every path has a cell on one of any two successive diagonals. */
        if (bound < INFINITY && k % ABANDON_PERIOD == ABANDON_PERIOD - 1 && !any_within(now, cells, bound) &&
            !any_within(last, diagonal_at(task, k - 1), bound))
            return INFINITY;
        float *spare = older;
        older = last;
        last = now;
        now = spare;
    }
    float distance = last[n - 1] / (float)(n + m);
    return distance <= limit ? distance : INFINITY;
}

float ev_dtw_distance(const ev_dtw *task, float limit, float *scratch) {
    return warp(task, limit, scratch, NULL);
}

int32_t ev_dtw_path(const ev_dtw *task, float *scratch, uint8_t *moves, int32_t *pairs, float *distance) {
    int32_t at = task->n + task->m - 1;
    *distance = warp(task, INFINITY, scratch, moves);
    if (*distance == INFINITY)
        return at;
    for (int32_t i = task->n - 1, j = task->m - 1; i >= 0 && j >= 0;) {
        at--;
        pairs[2 * at] = i;
        pairs[2 * at + 1] = j;
        uint8_t move = moves[(i + j) * widest_diagonal(task) + i - diagonal_at(task, i + j).first];
        i -= move != FROM_B;
        j -= move != FROM_A;
    }
    return at;
}

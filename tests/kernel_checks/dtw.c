#include "check.h"

#include "dtw.h"

static void check(int n, int m, int dims, int band) {
    float *a = noise(n * dims, 1), *b = noise(m * dims, 2), along_path;
    float *scratch = buffer(ev_dtw_scratch_size(n, m, dims), sizeof(float));
    uint8_t *moves = buffer(ev_dtw_moves_size(n, m, band), 1);
    int32_t *pairs = buffer(2 * (n + m - 1), sizeof(int32_t));

    int first = ev_dtw_path(a, b, n, m, dims, band, scratch, moves, pairs, &along_path);
    CHECK(pairs[2 * first] == 0 && pairs[2 * first + 1] == 0);
    float distance = ev_dtw_distance(a, b, n, m, dims, band, scratch);
    show(distance);
    show(along_path);

    b[m / 2 * dims] = NAN;
    CHECK(ev_dtw_distance(a, b, n, m, dims, band, scratch) == INFINITY);
    CHECK(ev_dtw_path(a, b, n, m, dims, band, scratch, moves, pairs, &along_path) == n + m - 1);
    free(a), free(b), free(scratch), free(moves), free(pairs);
}

int main(void) {
    const int lengths[] = {1, 2, 15, 16, 17, 50}, dims[] = {1, 2, 9}, bands[] = {0, 1, 6};
    for (int i = 0; i < 6 * 6 * 3 * 3; i++)
        check(lengths[i / 54], lengths[i / 9 % 6], dims[i / 3 % 3], bands[i % 3]);
}

#include "check.h"

#include "frames.h"

enum { SIZE = 64, WINDOW = 48, BANDS = 5, HOPS = 22 };

int main(void) {
    float *window = noise(WINDOW, 1), *samples = noise((HOPS - 1) * EV_FRAMES_HOP + WINDOW, 2);
    float cosines[SIZE / 2], sines[SIZE / 2], weights[31];
    int32_t reversed[SIZE / 2] = {0}, first[BANDS] = {1, 2, 5, 10, 20}, length[BANDS] = {1, 3, 5, 10, 12};
    for (int k = 0; k < SIZE / 2; k++) {
        cosines[k] = cos(2 * M_PI * k / SIZE), sines[k] = sin(2 * M_PI * k / SIZE);
        reversed[k] = reversed[k / 2] / 2 + k % 2 * SIZE / 4;
    }
    for (int k = 0; k < 31; k++)
        weights[k] = 1 + k % 3;
    const ev_filterbank bank = {SIZE, WINDOW, BANDS, window, cosines, sines, reversed, first, length, weights, 1e-5f, 2.5f};
    float *scratch = buffer(24 * SIZE + 16 * BANDS, sizeof(float)), *whole = buffer(HOPS * BANDS, sizeof(float));
    float levels[EV_LEVEL_HOPS] = {0}, one_by_one[EV_LEVEL_HOPS] = {0}, part[2 * BANDS];
    ev_band_levels(&bank, samples, HOPS / 2, levels, scratch, whole);
    show_all(whole, HOPS * BANDS);
    for (int hop = 0; hop < HOPS; hop += 2) {
        ev_band_levels(&bank, samples + hop * EV_FRAMES_HOP, 1, one_by_one, scratch, part);
        CHECK(!memcmp(part, whole + hop * BANDS, sizeof part));
    }
    float *offsets = noise(HOPS, 3);
    ev_band_powers(&bank, samples, offsets, HOPS, scratch, whole);
    show_all(whole, HOPS * BANDS);
    free(offsets);

    /* The last epoch ends past the hops, and must not be written. */
    const float epochs[] = {30, 1, 0, 2, 0, 0, 200, 7, 0, 12, 1, 0, 500, 0, 0};
    float *statistics = buffer(2 * EV_EPOCH_VALUES, sizeof(float));
    CHECK(ev_epoch_statistics(epochs, 5, -20, 2, statistics) == 744 - 20 - 2 * EV_FRAMES_HOP);
    show_all(statistics, 2 * EV_EPOCH_VALUES);
    free(window), free(samples), free(scratch), free(whole), free(statistics);
}

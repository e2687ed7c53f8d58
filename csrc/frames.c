#include <stdint.h>
#include <string.h>

#include "frames.h"
#include "internal/simd.h"

/* Each vector lane transforms a hop of its own, so every hop gets the same arithmetic. */
enum { LANES = 16 };
typedef float lanes[LANES];
#define EACH_LANE _Pragma("GCC unroll 4") for (int lane = 0; lane < LANES; lane++)

EV_INLINE void butterfly(float *restrict a_re, float *restrict a_im, float *restrict b_re, float *restrict b_im,
                         float cosine, float sine)
{
    EACH_LANE {
        const float re = b_re[lane] * cosine + b_im[lane] * sine, im = b_im[lane] * cosine - b_re[lane] * sine;
        b_re[lane] = a_re[lane] - re, b_im[lane] = a_im[lane] - im;
        a_re[lane] += re, a_im[lane] += im;
    }
}

/* A real transform by a complex one of half the size: even samples are real, odd ones imaginary. */
EV_HOT static void lane_powers(const ev_filterbank *bank, const float *samples, const float *offsets, int32_t hops,
                               lanes *restrict re, lanes *restrict im, lanes *restrict bins, lanes *restrict bands)
{
    const int32_t half = bank->size / 2;
    memset(re, 0, sizeof(lanes) * half);
    memset(im, 0, sizeof(lanes) * half);
    for (int32_t pair = 0; pair < bank->window_size / 2; pair++) {
        const float even = bank->window[2 * pair], odd = bank->window[2 * pair + 1];
        const int32_t to = bank->reversed[pair];
        for (int32_t hop = 0; hop < hops; hop++) {
            re[to][hop] = (samples[hop * EV_FRAMES_HOP + 2 * pair] - offsets[hop]) * even;
            im[to][hop] = (samples[hop * EV_FRAMES_HOP + 2 * pair + 1] - offsets[hop]) * odd;
        }
    }
    for (int32_t span = 1, turn = half; span < half; span *= 2, turn /= 2)
        for (int32_t group = 0; group < half; group += 2 * span)
            for (int32_t k = 0, a = group; k < span; k++, a++)
                butterfly(re[a], im[a], re[a + span], im[a + span], bank->cosines[k * turn], bank->sines[k * turn]);
    for (int32_t k = 1; k < half; k++) {
        const float cosine = bank->cosines[k], sine = bank->sines[k];
        EACH_LANE {
            const float odd_re = im[k][lane] + im[half - k][lane], odd_im = re[half - k][lane] - re[k][lane];
            const float x = re[k][lane] + re[half - k][lane] + odd_re * cosine + odd_im * sine;
            const float y = im[k][lane] - im[half - k][lane] + odd_im * cosine - odd_re * sine;
            bins[k][lane] = (x * x + y * y) / 4;
        }
    }
    const float *weight = bank->band_weights;
    for (int32_t band = 0; band < bank->bands; band++) {
        lanes sum = {0};
        for (int32_t k = bank->band_first[band], end = k + bank->band_length[band]; k < end; k++, weight++)
            EACH_LANE sum[lane] += bins[k][lane] * *weight;
        memcpy(bands[band], sum, sizeof sum);
    }
}

/* Of a number that is 1 or more. libm's does not vectorise. */
EV_INLINE float logarithm(float x)
{
    union {
        float value;
        int32_t bits;
    } near_one = {x};
    const int32_t twos = (near_one.bits - 0x3f3504f3) >> 23; /* leaves it within a factor of root 2 */
    near_one.bits -= twos << 23;
    const float s = (near_one.value - 1) / (near_one.value + 1), square = s * s;
    return 0.69314718f * twos + s * (2 + square * (2 / 3.0f + square * (2 / 5.0f + square * (2 / 7.0f))));
}

EV_HOT static void lane_levels(const ev_filterbank *bank, int32_t hops, float *restrict recent, lanes *restrict bands)
{
    lanes totals = {0}, sums = {0}, gains;
    for (int32_t band = 0; band < bank->bands; band++)
        EACH_LANE totals[lane] += bands[band][lane];
    float means[EV_LEVEL_HOPS + LANES];
    memcpy(means, recent, sizeof(float) * EV_LEVEL_HOPS);
    EACH_LANE means[EV_LEVEL_HOPS + lane] = totals[lane] / bank->bands;
    memcpy(recent, means + hops, sizeof(float) * EV_LEVEL_HOPS);
    for (int past = 1; past <= EV_LEVEL_HOPS; past++)
        EACH_LANE sums[lane] += means[past + lane];
    EACH_LANE gains[lane] = 1 / (sums[lane] / EV_LEVEL_HOPS + 1e-20f) / bank->floor;
    const float unit = 1 / bank->nepers;
    for (int32_t band = 0; band < bank->bands; band++)
        EACH_LANE bands[band][lane] = logarithm(1 + bands[band][lane] * gains[lane]) * unit;
}

void ev_band_powers(const ev_filterbank *bank, const float *samples, const float *offsets, int32_t hops, float *scratch,
                    float *powers)
{
    lanes *re = (lanes *)scratch, *im = re + bank->size / 2, *bins = im + bank->size / 2, *bands = bins + bank->size / 2;
    for (; hops > 0; hops -= LANES, samples += LANES * EV_FRAMES_HOP, offsets += LANES) {
        const int32_t used = hops < LANES ? hops : LANES;
        lane_powers(bank, samples, offsets, used, re, im, bins, bands);
        for (int32_t hop = 0; hop < used; hop++)
            for (int32_t band = 0; band < bank->bands; band++)
                *powers++ = bands[band][hop];
    }
}

void ev_band_levels(const ev_filterbank *bank, const float *samples, int32_t frames, float *recent, float *scratch,
                    float *levels)
{
    lanes *re = (lanes *)scratch, *im = re + bank->size / 2, *bins = im + bank->size / 2, *bands = bins + bank->size / 2;
    for (int32_t hops = 2 * frames; hops > 0; hops -= LANES, samples += LANES * EV_FRAMES_HOP) {
        const int32_t used = hops < LANES ? hops : LANES;
        lane_powers(bank, samples, (lanes){0}, used, re, im, bins, bands);
        lane_levels(bank, used, recent, bands);
        for (int32_t hop = 0; hop < used; hop += 2)
            for (int32_t band = 0; band < bank->bands; band++, levels += 2)
                memcpy(levels, &bands[band][hop], 2 * sizeof(float));
    }
}

int64_t ev_epoch_statistics(const float *epochs, int64_t count, int64_t position, int32_t hops, float *statistics)
{
    memset(statistics, 0, sizeof(float) * hops * EV_EPOCH_VALUES);
    for (; count > 0; count--, epochs += 3) {
        const float duration = epochs[0];
        position += (int64_t)duration;
        if (position < 0 || position >= (int64_t)hops * EV_FRAMES_HOP)
            continue;
        float *row = statistics + position / EV_FRAMES_HOP * EV_EPOCH_VALUES;
        row[(duration >= 3) + (duration >= 6) + (duration >= 11) + (duration >= 20) + (duration >= 36)] +=
            duration * (1.0f / EV_FRAMES_HOP);
        row[6] += 1.0f / 32;
        row[7] += epochs[1] / 32;
    }
    return position - (int64_t)hops * EV_FRAMES_HOP;
}

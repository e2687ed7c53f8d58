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
EV_HOT static void lane_powers(const ev_filterbank *bank, const float *samples, int32_t hops, lanes *restrict re,
                               lanes *restrict im, lanes *restrict bins, lanes *restrict bands)
{
    const int32_t half = bank->size / 2;
    memset(re, 0, sizeof(lanes) * half);
    memset(im, 0, sizeof(lanes) * half);
    for (int32_t pair = 0; pair < bank->window_size / 2; pair++) {
        const float even = bank->window[2 * pair], odd = bank->window[2 * pair + 1];
        const int32_t to = bank->reversed[pair];
        for (int32_t hop = 0; hop < hops; hop++) {
            re[to][hop] = samples[hop * EV_FRAMES_HOP + 2 * pair] * even;
            im[to][hop] = samples[hop * EV_FRAMES_HOP + 2 * pair + 1] * odd;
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

void ev_band_powers(const ev_filterbank *bank, const float *samples, int32_t hops, float *levels, float *scratch,
                    float *powers)
{
    lanes *re = (lanes *)scratch, *im = re + bank->size / 2, *bins = im + bank->size / 2, *bands = bins + bank->size / 2;
    for (; hops > 0; hops -= LANES, samples += LANES * EV_FRAMES_HOP) {
        const int32_t used = hops < LANES ? hops : LANES;
        lane_powers(bank, samples, used, re, im, bins, bands);
        lanes totals = {0};
        for (int32_t band = 0; band < bank->bands; band++)
            EACH_LANE totals[lane] += bands[band][lane];
        for (int32_t hop = 0; hop < used; hop++) {
            memmove(levels, levels + 1, sizeof(float) * (EV_LEVEL_HOPS - 1));
            levels[EV_LEVEL_HOPS - 1] = totals[hop] / bank->bands;
            float level = 0;
            for (int past = 0; past < EV_LEVEL_HOPS; past++)
                level += levels[past];
            const float gain = 1 / (level / EV_LEVEL_HOPS + 1e-20f);
            for (int32_t band = 0; band < bank->bands; band++)
                *powers++ = bands[band][hop] * gain;
        }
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

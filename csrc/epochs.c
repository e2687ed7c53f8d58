#include <stdint.h>

#include "internal/filter.h"

#include "epochs.h"

void ev_epoch_coder_init(ev_epoch_coder *coder, double low, double high) {
    *coder = (ev_epoch_coder){.high_pass = ev_high_pass(low), .low_pass = ev_low_pass(high)};
}

/* Magnitudes are compared and masked as their bits, which are in the same order as their values. */
typedef union {
    float value;
    int32_t bits;
} magnitude;

enum { BATCH = 256 };

EV_HOT static void band_limit(ev_epoch_coder *coder, const float *samples, int count, int32_t *restrict signs,
                              int32_t *restrict magnitudes) {
    ev_biquad high_pass = coder->high_pass, low_pass = coder->low_pass;
    double filtered[BATCH];
    for (int i = 0; i < count; i++)
        filtered[i] = biquad_step(&low_pass, biquad_step(&high_pass, samples[i]));
    coder->high_pass = high_pass, coder->low_pass = low_pass;
    for (int i = 0; i < count; i++) {
        const float x = flushed(filtered[i]);
        signs[i] = x < 0, magnitudes[i] = (magnitude){fabsf(x)}.bits;
    }
}

/* Zero crossings defeat branch prediction, so there are no branches: every sample writes the epoch in
   progress, and a crossing moves on to the next. */
static int cut(ev_epoch_coder *coder, int count, const int32_t *signs, const int32_t *magnitudes, float *epochs) {
    int64_t duration = coder->duration, shape = coder->shape, durations[BATCH], shapes[BATCH], found = 0;
    int32_t peak = (magnitude){coder->peak}.bits, before = (magnitude){coder->magnitude}.bits, peaks[BATCH];
    int32_t was_negative = coder->negative, falling = coder->falling;
    for (int i = 0; i < count; i++) {
        const int32_t now = magnitudes[i], crossed = signs[i] ^ was_negative, same_epoch = crossed - 1;
        durations[found] = duration, shapes[found] = shape, peaks[found] = peak;
        found += crossed;
        duration = (duration & same_epoch) + 1;
        shape = (shape + (falling & (now > before))) & same_epoch;
        falling = (now < before + falling) & same_epoch; /* A level stretch keeps its direction. */
        peak &= same_epoch;
        peak = now > peak ? now : peak;
        before = now, was_negative = signs[i];
    }
    coder->duration = duration, coder->shape = shape, coder->negative = was_negative, coder->falling = falling;
    coder->peak = (magnitude){.bits = peak}.value, coder->magnitude = (magnitude){.bits = before}.value;

    const int empty = found && !durations[0]; /* A stream that begins below zero has crossed nothing. */
    for (int at = empty; at < found; at++, epochs += 3)
        epochs[0] = (float)durations[at], epochs[1] = (float)shapes[at], epochs[2] = (magnitude){.bits = peaks[at]}.value;
    return (int)found - empty;
}

int64_t ev_epoch_coder_push(ev_epoch_coder *coder, const float *samples, int64_t count, float *epochs) {
    int64_t rows = 0;
    for (; count > 0; count -= BATCH, samples += BATCH) {
        int32_t signs[BATCH], magnitudes[BATCH];
        const int used = count < BATCH ? (int)count : BATCH;
        band_limit(coder, samples, used, signs, magnitudes);
        rows += cut(coder, used, signs, magnitudes, epochs + 3 * rows);
    }
    return rows;
}

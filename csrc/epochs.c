#include <stdint.h>

#include "internal/filter.h"

#include "epochs.h"

void ev_epoch_coder_init(ev_epoch_coder *coder, double low, double high) {
    *coder = (ev_epoch_coder){.high_pass = ev_high_pass(low), .low_pass = ev_low_pass(high)};
}

/* Zero crossings defeat branch prediction, so there are no branches: every sample writes the row in
   progress, and a crossing moves on to the next. Magnitudes are compared and masked as their bits,
   which are in the same order as their values. */
int64_t ev_epoch_coder_push(ev_epoch_coder *coder, const float *samples, int64_t count, float *epochs) {
    typedef union {
        float value;
        int32_t bits;
    } magnitude;
    ev_biquad high_pass = coder->high_pass, low_pass = coder->low_pass;
    int64_t duration = coder->duration, shape = coder->shape, rows = 0;
    magnitude peak = {coder->peak}, before = {coder->magnitude};
    int32_t was_negative = coder->negative, falling = coder->falling;

    for (int64_t i = 0; i < count; i++) {
        float x = flushed(biquad_step(&low_pass, biquad_step(&high_pass, samples[i])));
        magnitude now = {fabsf(x)};
        int32_t negative = x < 0, crossed = negative ^ was_negative, same_epoch = crossed - 1;
        epochs[3 * rows] = (float)duration;
        epochs[3 * rows + 1] = (float)shape;
        epochs[3 * rows + 2] = peak.value;
        rows += crossed & (duration > 0);

        int32_t rising = now.bits > before.bits;
        duration = (duration & same_epoch) + 1;
        shape = (shape + (falling & rising)) & same_epoch;
        falling = ((now.bits < before.bits) | (falling & !rising)) & same_epoch;
        peak.bits &= same_epoch;
        peak.bits = now.bits > peak.bits ? now.bits : peak.bits;
        before = now;
        was_negative = negative;
    }
    *coder = (ev_epoch_coder){high_pass, low_pass, duration, shape, peak.value, before.value, was_negative, falling};
    return rows;
}

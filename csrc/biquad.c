#include "internal/filter.h"

static ev_biquad butterworth(double cutoff, int high) {
    double k = tan(M_PI * cutoff), scale = 1 / (1 + M_SQRT2 * k + k * k);
    return (ev_biquad){
        .gain = high ? scale : k * k * scale,
        .b1 = high ? -2 : 2,
        .a1 = 2 * (k * k - 1) * scale,
        .a2 = (1 - M_SQRT2 * k + k * k) * scale,
    };
}

ev_biquad ev_high_pass(double cutoff) {
    return butterworth(cutoff, 1);
}

ev_biquad ev_low_pass(double cutoff) {
    return butterworth(cutoff, 0);
}

/* Running a biquad, inlined into the loops that need one. */
#pragma once

#include <math.h>

#include "../biquad.h"
#include "simd.h"

/* The constant keeps the state out of the slow denormal range while the input is silent. */
EV_INLINE double biquad_step(ev_biquad *filter, double x) {
    double forward = filter->gain * ((x + filter->x2) + filter->b1 * filter->x1) + 1e-30;
    double y = (forward - filter->a2 * filter->y2) - filter->a1 * filter->y1;
    filter->x2 = filter->x1;
    filter->x1 = x;
    filter->y2 = filter->y1;
    filter->y1 = y;
    return y;
}

/* Digital silence comes out as zeros again once the filter has rung down. */
EV_INLINE float flushed(double y) {
    return fabs(y) < 1e-15 ? 0.0f : (float)y;
}

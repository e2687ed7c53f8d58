#include <math.h>
#include <stdint.h>
#include <string.h>

#include "endpoints.h"
#include "internal/simd.h"

#define RATE_HZ 16000.0
#define LOWEST_BAND_HZ 220.0
#define BAND_RATIO 1.55
#define BAND_Q 2.0
#define PEAK_FADE_DB 0.1f
#define LONG_AGO (-1000000)

/* Two of these hold the bands. Four lanes fit a register on every CPU. */
typedef float lanes __attribute__((vector_size(16), aligned(4), may_alias));
#define GROUPS (EV_BANDS / 4)

void ev_endpointer_init(ev_endpointer *state, const ev_endpoint_rules *rules) {
    *state = (ev_endpointer){.rules = *rules, .last_hop = LONG_AGO, .peak_db = -INFINITY, .crest_db = -INFINITY};
    for (int band = 0; band < EV_BANDS; band++) {
        double angle = 2 * M_PI * LOWEST_BAND_HZ * pow(BAND_RATIO, band) / RATE_HZ;
        double width = sin(angle) / (2 * BAND_Q);
        state->gain[band] = (float)(width / (1 + width));
        state->a1[band] = (float)(-2 * cos(angle) / (1 + width));
        state->a2[band] = (float)((1 - width) / (1 + width));
        state->floor[band] = INFINITY;
        for (int span = 0; span < EV_FLOOR_SPANS; span++)
            state->span_floors[span][band] = INFINITY;
    }
}

/* Band-pass filters, one a lane. The constant keeps silence clear of denormals and of log(0). */
EV_HOT static void add_band_energies(ev_endpointer *state, const float *samples, int count) {
    lanes a1[GROUPS], a2[GROUPS], y1[GROUPS], y2[GROUPS], energy[GROUPS];
    memcpy(a1, state->a1, sizeof a1);
    memcpy(a2, state->a2, sizeof a2);
    memcpy(y1, state->y1, sizeof y1);
    memcpy(y2, state->y2, sizeof y2);
    memcpy(energy, state->energy, sizeof energy);
    float x1 = state->x1, x2 = state->x2;
    for (int i = 0; i < count; i++) {
        float forward = samples[i] - x2 + 1e-15f;
        x2 = x1;
        x1 = samples[i];
        for (int group = 0; group < GROUPS; group++) {
            lanes y = (forward - a2[group] * y2[group]) - a1[group] * y1[group];
            y2[group] = y1[group];
            y1[group] = y;
            energy[group] += y * y;
        }
    }
    state->x1 = x1;
    state->x2 = x2;
    memcpy(state->y1, y1, sizeof y1);
    memcpy(state->y2, y2, sizeof y2);
    memcpy(state->energy, energy, sizeof energy);
}

EV_INLINE float lower(float a, float b) {
    return a < b ? a : b;
}

EV_INLINE float higher(float a, float b) {
    return a > b ? a : b;
}

/* Minimum statistics: the floor drops at once, and rises when its low point leaves the last span. */
static void track_floor(ev_endpointer *state, int64_t hop, const float *level) {
    const ev_endpoint_rules *rules = &state->rules;
    float *span_floor = state->span_floors[hop / rules->span_hops % EV_FLOOR_SPANS];
    if (hop % rules->span_hops == 0)
        for (int band = 0; band < EV_BANDS; band++) {
            span_floor[band] = state->floor[band] = INFINITY;
            for (int span = 0; span < EV_FLOOR_SPANS; span++)
                state->floor[band] = lower(state->floor[band], state->span_floors[span][band]);
        }
    /* The mean of the first few hops is too unsteady to set a floor for seconds to come. */
    float rate = higher(rules->floor_rate, 1.0f / (float)(hop + 1));
    for (int band = 0; band < EV_BANDS; band++) {
        state->mean_level[band] += rate * (level[band] - state->mean_level[band]);
        if (rate > rules->floor_rate)
            continue;
        span_floor[band] = lower(span_floor[band], state->mean_level[band]);
        state->floor[band] = lower(state->floor[band], span_floor[band]);
    }
}

static void close_hop(ev_endpointer *state, int64_t hop) {
    float *level = state->levels[hop % EV_SETTLING_HOPS];
    for (int band = 0; band < EV_BANDS; band++) {
        level[band] = 3.0103f * log2f(state->energy[band] * state->gain[band] * state->gain[band] + 1e-28f);
        state->energy[band] = 0;
    }
    track_floor(state, hop, level);
}

static enum ev_change judge_hop(ev_endpointer *state) {
    const ev_endpoint_rules *rules = &state->rules;
    const int64_t hop = state->hops_judged++;
    const float *level = state->levels[hop % EV_SETTLING_HOPS];

    /* The lesser of the hop's own rise and the running mean: neither a flicker nor a click's wake counts. */
    float rise = 0, loudest = -INFINITY;
    for (int band = 0; band < EV_BANDS; band++) {
        float own = higher(level[band] - state->floor[band], 0);
        state->mean_rise[band] += rules->rise_rate * (own - state->mean_rise[band]) + 1e-20f;
        rise += higher(lower(own, state->mean_rise[band]) - rules->slack_db, 0) / EV_BANDS;
        loudest = higher(loudest, level[band]);
    }

    /* Against digital silence even the filters' ringing would stand out. */
    state->peak_db = higher(state->peak_db - PEAK_FADE_DB, loudest);
    state->crest_db = higher(state->crest_db - rules->crest_fade_db, loudest);
    if (loudest < state->peak_db - rules->range_db)
        rise = 0;

    int weak = rise > rules->weak_db;
    state->weak_hops = weak ? state->weak_hops + (state->weak_hops < rules->extending_hops) : 0;
    if (state->weak_hops == rules->extending_hops) {
        if (!state->open && hop - state->last_hop > rules->lead_gap_hops) {
            state->first_hop = hop + 1 - rules->extending_hops;
            state->peak_rise_db = 0;
        }
        state->last_hop = hop;
        state->peak_rise_db = higher(state->peak_rise_db, rise);
    }

    if (state->open) {
        int32_t extra_hops = state->peak_rise_db < rules->faint_db ? rules->faint_extra_hops : 0;
        state->open = hop - state->last_hop < rules->hangover_hops + extra_hops;
        return state->open ? EV_UNCHANGED : EV_CLOSED;
    }
    int strong = rise > rules->strong_db && loudest > state->crest_db - rules->dying_db;
    state->strong_hops += strong ? 1 : -(state->strong_hops > 0);
    if (state->strong_hops < rules->opening_hops || state->last_hop != hop)
        return EV_UNCHANGED;
    if (state->first_hop < hop - rules->look_back_hops)
        state->first_hop = hop - rules->look_back_hops;
    state->strong_hops = 0;
    state->open = 1;
    return EV_OPENED;
}

enum ev_change ev_endpointer_push(ev_endpointer *state, const float *samples, int64_t count, int last) {
    for (;;) {
        /* A stream may begin with speech, so its first hops wait for a floor drawn from those after them. */
        int64_t hops = state->samples_read / EV_HOP_SAMPLES;
        while (state->hops_judged < hops && (hops >= EV_SETTLING_HOPS || (last && !count))) {
            enum ev_change change = judge_hop(state);
            if (change)
                return change;
        }
        if (!count)
            break;
        int missing = EV_HOP_SAMPLES - (int)(state->samples_read % EV_HOP_SAMPLES);
        int taken = count < missing ? (int)count : missing;
        add_band_energies(state, samples, taken);
        samples += taken;
        count -= taken;
        state->samples_read += taken;
        if (taken == missing)
            close_hop(state, hops);
    }
    if (!last || !state->open)
        return EV_UNCHANGED;
    state->open = 0;
    return EV_CLOSED;
}

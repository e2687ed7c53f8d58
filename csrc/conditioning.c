/* One channel is followed rather than a mix: a mix cancels channels in opposite phase, and
   comb-filters spaced microphones differently for each place the speaker stands. */
#include <stdint.h>

#include "internal/filter.h"

#include "conditioning.h"

/* Liveliness is the energy of the change between probes, which ignores DC and plays down hum. */
#define PROBE_HZ 2000
#define MEMORY_PROBES 1000.0
#define DEAD_AFTER_PROBES 20
#define SWITCH_RATIO 2.0
#define LARGEST_SAMPLE 1e12f

void ev_conditioner_init(ev_conditioner *state, int32_t rate_hz, int32_t channels, double cutoff_hz) {
    *state = (ev_conditioner){
        .high_pass = ev_high_pass(cutoff_hz / rate_hz),
        .channels = channels,
        .probe_period = rate_hz / PROBE_HZ,
    };
}

EV_HOT static int all_audio(const float *samples, int64_t count) {
    int sound = 1;
    for (int64_t i = 0; i < count; i++)
        sound &= fabsf(samples[i]) <= LARGEST_SAMPLE;
    return sound;
}

/* The filter is told that the channel always had this value, so its DC offset makes no thump. */
static void follow(ev_conditioner *state, int32_t channel, const float *frame) {
    state->followed = channel;
    state->still_probes = 0;
    state->high_pass.x1 = state->high_pass.x2 = frame[channel];
}

EV_INLINE void probe(ev_conditioner *state, const float *frame) {
    double *liveliness = state->liveliness;
    if (frame[state->followed] != state->probed[state->followed])
        state->still_probes = 0;
    else if (state->still_probes < DEAD_AFTER_PROBES)
        state->still_probes++;
    else
        liveliness[state->followed] = 0;

    int32_t liveliest = 0;
    for (int32_t channel = 0; channel < state->channels; channel++) {
        double change = frame[channel] - state->probed[channel];
        state->probed[channel] = frame[channel];
        /* The constant keeps a dead channel's figure from going denormal. */
        liveliness[channel] = liveliness[channel] * (1 - 1 / MEMORY_PROBES) + (change * change + 1e-60);
        if (liveliness[channel] > liveliness[liveliest])
            liveliest = channel;
    }
    if (liveliness[liveliest] > SWITCH_RATIO * liveliness[state->followed])
        follow(state, liveliest, frame);
}

int ev_conditioner_push(ev_conditioner *state, const float *block, int64_t frames, float *mono) {
    const int32_t channels = state->channels;
    if (!all_audio(block, frames * channels))
        return 0;
    if (frames && !state->started) {
        for (int32_t channel = 0; channel < channels; channel++)
            state->probed[channel] = block[channel];
        follow(state, 0, block);
        state->started = 1;
    }
    for (int64_t at = 0; at < frames;) {
        int64_t stop = frames;
        if (channels > 1) {
            if (!state->until_probe) {
                probe(state, block + at * channels);
                state->until_probe = state->probe_period;
            }
            if (stop > at + state->until_probe)
                stop = at + state->until_probe;
            state->until_probe -= (int32_t)(stop - at);
        }
        ev_biquad filter = state->high_pass;
        for (const float *channel = block + state->followed; at < stop; at++)
            mono[at] = flushed(biquad_step(&filter, channel[at * channels]));
        state->high_pass = filter;
    }
    return 1;
}

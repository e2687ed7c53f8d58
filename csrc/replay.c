#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "internal/simd.h"
#include "replay.h"

enum {
    PEAKS = EV_PRINT_PEAKS,
    BINS = EV_PRINT_BINS,
    SHIFTS = 64,
    COLUMNS = 256 + SHIFTS,
    MIDDLE = 128 + SHIFTS / 2,
    LEVELS = 7, /* so that RUN cells of the map add up within a byte */
    RUN = 16,
    TIMINGS = 16,
    SPEEDS = 128,
    NEAR_BINS = 2,
    FAR_STEPS = 5, /* two takes can keep in phase for less than this */
};
_Static_assert(256 * COLUMNS == EV_REPLAY_MAP_BYTES, "the map has a row for every value of a byte");

static const float TURNS_PER_BIN_FRAME = 0.25f;

EV_INLINE int32_t nearest(float value) { return (int32_t)floorf(value + 0.5f); }

EV_INLINE float within_one(float value) { return value > 1 ? 1 : value > -1 ? value : -1; }

/* The sound's contrast on a print's axes, so that one peak's cells for all shifts lie side by side. */
EV_INLINE void draw_map(const ev_replay_sound *sound, int8_t *map) {
    memset(map, 0, EV_REPLAY_MAP_BYTES);
    int32_t below[BINS], bins = 1;
    float above[BINS];
    for (; bins < BINS && (below[bins] = (int32_t)((float)bins * sound->pitch)) + 1 < BINS; bins++)
        above[bins] = (float)bins * sound->pitch - (float)below[bins];
    for (int column = 0; column < COLUMNS; column++) {
        int32_t frame = nearest(sound->centre + 2.0f * (float)(column - MIDDLE) / sound->tempo);
        if (frame < 0 || frame >= sound->frames) continue;
        const float *row = sound->contrast + frame * BINS;
        float low[BINS], high[BINS];
        int32_t levels[BINS];
        for (int bin = 1; bin < bins; bin++) low[bin] = row[below[bin]], high[bin] = row[below[bin] + 1];
        for (int bin = 1; bin < bins; bin++)
            levels[bin] = nearest(LEVELS * within_one(low[bin] + above[bin] * (high[bin] - low[bin])));
        for (int bin = 1; bin < bins; bin++) map[bin * COLUMNS + column] = (int8_t)levels[bin];
    }
}

EV_HOT void ev_replay_scan(const ev_replay_sound *sound, const uint8_t *prints, int32_t count, int8_t *map,
                           int32_t *fits, float *centres) {
    draw_map(sound, map);
    for (int32_t index = 0; index < count; index++) {
        const uint8_t *print = prints + (int64_t)index * (3 * PEAKS + 1);
        int32_t starts[PEAKS];
        for (int peak = 0; peak < PEAKS; peak++) starts[peak] = print[PEAKS + peak] * COLUMNS + print[peak];
        int16_t totals[SHIFTS] = {0};
        for (int first = 0; first < PEAKS; first += RUN) {
            for (int shift = 0; shift < SHIFTS; shift++) {
                int8_t run = 0;
#pragma GCC unroll 16
                for (int peak = 0; peak < RUN; peak++) run += (map + starts[first + peak])[shift];
                totals[shift] += run;
            }
        }
        int32_t best = INT32_MIN;
        for (int shift = 0; shift < SHIFTS; shift++) {
            int32_t ranked = totals[shift] * SHIFTS + shift;
            best = ranked > best ? ranked : best;
        }
        int32_t shift = best & (SHIFTS - 1);
        fits[index] = (best - shift) / SHIFTS;
        centres[index] = sound->centre + 2.0f * (float)(shift - SHIFTS / 2) / sound->tempo;
    }
}

EV_INLINE float frame_of(const ev_replay_sound *sound, float centre, int step) {
    return centre + (float)(step - 128) * (2.0f / sound->tempo);
}

/* The index of a cell, or -1 if the sound has no such cell. */
EV_INLINE int32_t cell_at(const ev_replay_sound *sound, int32_t frame, int32_t bin) {
    return frame >= 0 && frame < sound->frames && bin > 0 && bin < BINS ? frame * BINS + bin : -1;
}

/* The scan moves in steps of two frames. A parabola through the best frame finds a fraction of one. */
EV_INLINE float refined(const ev_replay_sound *sound, const uint8_t *print, float centre) {
    float fits[5] = {0};
    for (int peak = 0; peak < PEAKS; peak++) {
        int32_t frame = nearest(frame_of(sound, centre, print[peak]));
        int32_t bin = nearest(print[PEAKS + peak] * sound->pitch);
        for (int shift = 0; shift < 5; shift++) {
            int32_t cell = cell_at(sound, frame + shift - 2, bin);
            if (cell >= 0) fits[shift] += sound->contrast[cell];
        }
    }
    int best = fits[1] > fits[2] ? 1 : 2;
    best = fits[3] > fits[best] ? 3 : best;
    float bend = fits[best - 1] - 2 * fits[best] + fits[best + 1];
    float fraction = bend < 0 ? 0.5f * (fits[best - 1] - fits[best + 1]) / bend : 0;
    return centre + (float)(best - 2) + within_one(fraction);
}

/* Angles are in 65,536ths of a turn, so that they wrap by themselves. */
EV_INLINE uint16_t angle_of(float turns) { return (uint16_t)nearest(65536 * turns); }

typedef struct {
    uint8_t step, bin;
    uint16_t error; /* the sound's phase less the print's, in the first trial */
    uint16_t drift; /* what each further trial adds to that */
} heard_peak;

typedef struct {
    int32_t count;
    float frames_apart, speed_apart;
} trial_range;

EV_INLINE int hear_peaks(const ev_replay_sound *sound, const uint8_t *print, float centre, trial_range range,
                         heard_peak *heard) {
    centre = refined(sound, print, centre);
    int count = 0;
    for (int peak = 0; peak < PEAKS; peak++) {
        uint8_t step = print[peak], bin = print[PEAKS + peak];
        float at = frame_of(sound, centre, step);
        int32_t cell = cell_at(sound, nearest(at), nearest(bin * sound->pitch));
        if (cell < 0 || !sound->phase[cell]) continue;
        float turns_per_frame = bin * sound->pitch * TURNS_PER_BIN_FRAME;
        float frames_apart = range.frames_apart + (at - centre) * range.speed_apart;
        uint16_t drift = angle_of(turns_per_frame * frames_apart);
        int32_t error = (sound->phase[cell] - print[2 * PEAKS + peak]) * 256 +
                        angle_of(turns_per_frame * (at - (float)nearest(at))) - drift * (range.count / 2);
        heard[count++] = (heard_peak){step, bin, (uint16_t)error, drift};
    }
    return count;
}

/* An angle's distance from zero: up to 128, and 64 by chance. */
EV_INLINE uint16_t miss_of(uint16_t angle) {
    uint16_t opposite = (uint16_t)-angle;
    return (uint16_t)((angle < opposite ? angle : opposite) + 128) >> 8;
}

EV_INLINE float coherence(const heard_peak *heard, int count, int32_t trials) {
    int32_t misses[SPEEDS] = {0}, pairs = 0;
    for (int a = 0; a < count; a++) {
        uint16_t missed[SPEEDS];
        for (int32_t trial = 0; trial < trials; trial++) missed[trial] = 0;
        for (int b = a + 1; b < count && heard[b].bin <= heard[a].bin + NEAR_BINS; b++) {
            if (abs(heard[a].step - heard[b].step) < FAR_STEPS) continue;
            uint16_t angle = heard[a].error - heard[b].error, drift = heard[a].drift - heard[b].drift;
            for (int32_t trial = 0; trial < trials; trial++, angle += drift) missed[trial] += miss_of(angle);
            pairs++;
        }
        for (int32_t trial = 0; trial < trials; trial++) misses[trial] += missed[trial];
    }
    int32_t least = INT32_MAX;
    for (int32_t trial = 0; trial < trials; trial++) least = misses[trial] < least ? misses[trial] : least;
    return pairs ? (float)(64 * pairs - least) / (128 * sqrtf((float)pairs / 12)) : 0;
}

EV_HOT float ev_replay_coherence(const ev_replay_sound *sound, const uint8_t *print, float centre) {
    heard_peak heard[PEAKS];
    trial_range range = {TIMINGS, .frames_apart = 4.0f / TIMINGS};
    return coherence(heard, hear_peaks(sound, print, centre, range, heard), TIMINGS);
}

EV_HOT float ev_replay_coherence_at_speeds(const ev_replay_sound *sound, const uint8_t *print, float centre,
                                           float spread) {
    heard_peak heard[PEAKS];
    trial_range range = {SPEEDS, .speed_apart = 2 * spread / SPEEDS};
    return coherence(heard, hear_peaks(sound, print, centre, range, heard), SPEEDS);
}

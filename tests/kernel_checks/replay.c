#include "check.h"

#include "replay.h"

enum { FRAMES = 150, CELLS = FRAMES * EV_PRINT_BINS, PEAKS = EV_PRINT_PEAKS, BYTES = 3 * PEAKS + 1, PRINTS = 4 };

static uint8_t *random_bytes(size_t count, uint32_t seed) {
    float *values = noise(count, seed);
    uint8_t *bytes = buffer(count, 1);
    for (size_t i = 0; i < count; i++) bytes[i] = (uint8_t)(128 * values[i] + 128);
    free(values);
    return bytes;
}

/* Make the print one of this sound, centred on `centre`. */
static void plant(uint8_t *print, float *contrast, const uint8_t *phase, int centre) {
    for (int peak = 0; peak < PEAKS; peak++) {
        print[peak] = 100 + print[peak] % 56;
        print[PEAKS + peak] = 10 + peak / 3;
        int cell = (centre + 2 * (print[peak] - 128)) * EV_PRINT_BINS + print[PEAKS + peak];
        print[2 * PEAKS + peak] = phase[cell];
        contrast[cell] = 2;
    }
}

int main(void) {
    float *contrast = noise(CELLS, 1), *centres = buffer(PRINTS, sizeof(float));
    uint8_t *phase = random_bytes(CELLS, 2), *prints = random_bytes(PRINTS * BYTES, 3);
    int8_t *map = buffer(EV_REPLAY_MAP_BYTES, 1);
    int32_t *fits = buffer(PRINTS, sizeof(int32_t));
    plant(prints, contrast, phase, 80);
    memset(prints + BYTES, 0, BYTES);
    memset(prints + 2 * BYTES, 0xff, BYTES);

    ev_replay_sound sound = {contrast, phase, FRAMES, 70, 1, 1};
    ev_replay_scan(&sound, prints, PRINTS, map, fits, centres);
    CHECK(fits[0] == 7 * PEAKS && centres[0] == 80);
    for (int i = 0; i < PRINTS; i++) {
        float plain = ev_replay_coherence(&sound, prints + i * BYTES, centres[i]);
        float at_speeds = ev_replay_coherence_at_speeds(&sound, prints + i * BYTES, centres[i], 0.007f);
        CHECK(i ? plain < 5 && at_speeds < 5 : plain > 40 && at_speeds > 40);
        show(fits[i]), show(centres[i]);
    }

    /* Whatever the speed and length, peaks that fall outside the sound are left out. */
    for (float speed = 0.88f; speed < 1.13f; speed += 0.24f) {
        for (int frames = 1; frames <= FRAMES; frames += FRAMES - 1) {
            int skipped = (FRAMES - frames) * EV_PRINT_BINS;
            ev_replay_sound tail = {contrast + skipped, phase + skipped, frames, frames / 2, speed, speed};
            ev_replay_scan(&tail, prints, PRINTS, map, fits, centres);
            for (int i = 0; i < PRINTS; i++)
                CHECK(ev_replay_coherence_at_speeds(&tail, prints + i * BYTES, centres[i], 0.007f) < 11);
        }
    }
    free(contrast), free(centres), free(phase), free(prints), free(map), free(fits);
}

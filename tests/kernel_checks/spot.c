#include "check.h"

#include "spot.h"

enum { COUNT = 3, CELLS = 64, VALUES = 4, STEP = VALUES + 1, FRAMES = 30 };

int main(void) {
    const int32_t first[COUNT] = {3, 7, 31}, length[COUNT] = {1, 21, 33};
    float *templates = noise(CELLS * VALUES, 1), *stream = noise(FRAMES * STEP, 2);
    float *costs = buffer(EV_SPOT_BATCH * (33 + EV_SPOT_SPARE), sizeof(float)), *totals = buffer(2 * CELLS, sizeof(float));
    int32_t *starts = calloc(2 * CELLS, sizeof(int32_t)), began[FRAMES * COUNT];
    float means[FRAMES * COUNT];
    for (int cell = 0; cell < 2 * CELLS; cell++)
        totals[cell] = INFINITY;
    for (int frame = 0; frame < FRAMES; frame++)
        stream[frame * STEP + VALUES] = fabsf(stream[frame * STEP + VALUES]);
    const ev_spotter spotter = {templates, first, length, COUNT, CELLS, VALUES, 0.05, 0.01, 0.3, costs, totals, starts};
    ev_spot_push(&spotter, stream, stream + VALUES, STEP, 0, FRAMES, means, began);

    for (int which = 0; which < COUNT; which++)
        for (int frames = 1; frames <= FRAMES; frames++) {
            float *path_costs = buffer(frames * (length[which] + EV_SPOT_SPARE), sizeof(float));
            float *path_totals = buffer((frames + 1) * (length[which] + EV_SPOT_REACH), sizeof(float));
            int32_t *path = buffer(length[which], sizeof(int32_t));
            const int found = ev_spot_path(&spotter, which, stream, stream + VALUES, STEP, frames, path_costs, path_totals, path);
            CHECK(found == (frames * EV_SPOT_REACH >= length[which]));
            if (found) {
                CHECK(path[0] == began[(frames - 1) * COUNT + which]);
                show(means[(frames - 1) * COUNT + which]), show(path[length[which] - 1]);
            }
            free(path_costs), free(path_totals), free(path);
        }
    free(templates), free(stream), free(costs), free(totals), free(starts);
}

#include <stdint.h>
#include <string.h>

#include "dense.h"
#include "internal/simd.h"

/* Six rows of one panel fill the vector registers of AVX2 and NEON. AVX-512 has room for two. */
enum { ROWS = 6, MOST_PANELS = 2 };

typedef struct {
    const float *inputs[ROWS];
    float *outputs[ROWS];
} row_group;

#define EACH_SUM                                                                  \
    _Pragma("GCC unroll 6") for (int row = 0; row < ROWS; row++)                  \
        _Pragma("GCC unroll 2") for (int panel = 0; panel < panels; panel++)      \
            _Pragma("GCC unroll 4") for (int lane = 0; lane < EV_PANEL; lane++)

EV_INLINE void multiply(const ev_layer *layer, const row_group *group, int32_t first, const int panels)
{
    const int64_t panel_size = (int64_t)layer->taps * layer->run * EV_PANEL;
    const float *weights = layer->weights + first / EV_PANEL * panel_size, *bias = layer->bias + first;
    float sums[ROWS][MOST_PANELS][EV_PANEL];
    EACH_SUM sums[row][panel][lane] = bias[panel * EV_PANEL + lane];
    for (int64_t tap = 0; tap < layer->taps; tap++)
        for (int64_t at = tap * layer->tap_step, end = at + layer->run; at < end; at++, weights += EV_PANEL)
            EACH_SUM sums[row][panel][lane] += group->inputs[row][at] * weights[panel * panel_size + lane];
    const float floor = layer->relu ? 0 : -__builtin_inff();
    EACH_SUM sums[row][panel][lane] = sums[row][panel][lane] > floor ? sums[row][panel][lane] : floor;
    if (layer->residual_at >= 0) {
        const int64_t residual = layer->residual_at - layer->input_at + first;
        EACH_SUM sums[row][panel][lane] += group->inputs[row][residual + panel * EV_PANEL + lane];
    }
    for (int row = 0; row < ROWS; row++)
        memcpy(group->outputs[row] + first, sums[row], sizeof(float) * panels * EV_PANEL);
}

EV_HOT static void multiply_one_panel(const ev_layer *layer, const row_group *group, int32_t first)
{
    multiply(layer, group, first, 1);
}

#if defined(__x86_64__)
__attribute__((target("arch=x86-64-v4"))) static void multiply_two_panels(const ev_layer *layer,
                                                                          const row_group *group, int32_t first)
{
    multiply(layer, group, first, 2);
}
#endif

static void run_layer(const ev_layer *layer, float *workspace, int32_t frames)
{
    int32_t frame = 0, band = 0;
    for (int32_t left = frames * layer->bands; left > 0; left -= ROWS) {
        row_group group;
        for (int row = 0; row < ROWS; row++) {
            group.inputs[row] = workspace + layer->input_at + frame * layer->input_frame_step + band * layer->input_band_step;
            group.outputs[row] = workspace + layer->output_at + frame * layer->output_frame_step + band * layer->outputs;
            /* Spare rows repeat the last one. */
            if (row + 1 < left && ++band == layer->bands)
                band = 0, frame++;
        }
        int32_t first = 0;
#if defined(__x86_64__)
        for (; __builtin_cpu_supports("x86-64-v4") && first + 2 * EV_PANEL <= layer->outputs; first += 2 * EV_PANEL)
            multiply_two_panels(layer, &group, first);
#endif
        for (; first < layer->outputs; first += EV_PANEL)
            multiply_one_panel(layer, &group, first);
    }
}

void ev_network_run(const ev_layer *layers, int32_t count, float *workspace, int32_t frames)
{
    for (int32_t index = 0; index < count; index++)
        run_layer(&layers[index], workspace, frames);
    for (const ev_layer *layer = layers; layer < layers + count; layer++) {
        float *input = workspace + layer->input_at;
        memmove(input, input + frames * layer->input_frame_step, sizeof(float) * layer->history * layer->input_frame_step);
    }
}

#include <stdint.h>
#include <string.h>

#include "dense.h"
#include "internal/simd.h"

/* Six rows of a panel fill the vector registers of AVX2 and NEON. */
enum { ROWS = 6 };

EV_HOT static void multiply_panel(const ev_layer *layer, const float *restrict weights, const float *bias,
                                  const float *const *inputs, float (*restrict result)[EV_PANEL])
{
    float sums[ROWS][EV_PANEL];
    for (int row = 0; row < ROWS; row++)
        for (int lane = 0; lane < EV_PANEL; lane++)
            sums[row][lane] = bias[lane];
    for (int64_t tap = 0; tap < layer->taps; tap++)
        for (int64_t at = tap * layer->tap_step, end = at + layer->run; at < end; at++, weights += EV_PANEL)
#pragma GCC unroll 6
            for (int row = 0; row < ROWS; row++)
#pragma GCC unroll 4
                for (int lane = 0; lane < EV_PANEL; lane++)
                    sums[row][lane] += inputs[row][at] * weights[lane];
    memcpy(result, sums, sizeof sums);
}

EV_HOT static void run_layer(const ev_layer *layer, float *workspace, int32_t frames)
{
    int32_t frame = 0, band = 0;
    for (int32_t left = frames * layer->bands; left > 0; left -= ROWS) {
        const int rows = left < ROWS ? left : ROWS;
        const float *inputs[ROWS];
        float *outputs[ROWS];
        for (int row = 0; row < ROWS; row++) {
            inputs[row] = workspace + layer->input_at + frame * layer->input_frame_step + band * layer->input_band_step;
            outputs[row] = workspace + layer->output_at + frame * layer->output_frame_step + band * layer->outputs;
            /* Spare rows repeat the last one. */
            if (row + 1 < left && ++band == layer->bands)
                band = 0, frame++;
        }
        for (int32_t first = 0; first < layer->outputs; first += EV_PANEL) {
            float sums[ROWS][EV_PANEL];
            multiply_panel(layer, layer->weights + first * layer->taps * layer->run, layer->bias + first, inputs, sums);
            const float floor = layer->relu ? 0 : -__builtin_inff();
            for (int row = 0; row < rows; row++) {
                float *restrict output = outputs[row] + first;
#pragma GCC unroll 4
                for (int lane = 0; lane < EV_PANEL; lane++)
                    output[lane] = sums[row][lane] > floor ? sums[row][lane] : floor;
                if (layer->residual_at >= 0) {
                    const float *restrict residual = inputs[row] + (layer->residual_at - layer->input_at) + first;
#pragma GCC unroll 4
                    for (int lane = 0; lane < EV_PANEL; lane++)
                        output[lane] += residual[lane];
                }
            }
        }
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

#include "check.h"

#include "dense.h"

enum { CHANNELS = 32, BANDS = 5, TAPS = 3, STEP = (BANDS + 2) * CHANNELS, OUT = BANDS * CHANNELS };

/* A residual 3 x 3 convolution, against the sums written out. */
int main(void) {
    float *weights = noise(CHANNELS * TAPS * 3 * CHANNELS, 1), *bias = noise(CHANNELS, 2);
    for (int frames = 1; frames <= 7; frames++) {
        const int output_at = (frames + TAPS - 1) * STEP, size = output_at + frames * OUT;
        float *workspace = noise(size, frames), *input = noise(size, frames);
        const ev_layer layer = {weights, bias, CHANNELS, TAPS, 3 * CHANNELS, BANDS, 1, 0, STEP, CHANNELS, STEP,
                                output_at, OUT, (TAPS - 1) * STEP + CHANNELS, TAPS - 1};
        ev_network_run(&layer, 1, workspace, frames);
        double total = 0;
        for (int cell = 0; cell < frames * OUT; cell++) {
            const int output = cell % CHANNELS;
            const float *row = input + cell / OUT * STEP + cell % OUT - output;
            const float *weight = weights + output / EV_PANEL * TAPS * layer.run * EV_PANEL + output % EV_PANEL;
            double sum = bias[output];
            for (int at = 0; at < TAPS * layer.run; at++)
                sum += (double)row[at / layer.run * STEP + at % layer.run] * weight[at * EV_PANEL];
            CHECK(fabs(workspace[output_at + cell] - fmax(sum, 0) - row[layer.residual_at + output]) < 1e-4);
            total += workspace[output_at + cell];
        }
        CHECK(!memcmp(workspace, input + frames * STEP, (TAPS - 1) * STEP * sizeof(float)));
        show(total);
        free(workspace), free(input);
    }
    free(weights), free(bias);
}

#include "check.h"

#include "dense.h"

enum { BANDS = 5, TAPS = 3, MOST_ROWS = EV_TILE * BANDS };

static void *bytes(size_t count, uint32_t seed, int least) {
    float *values = noise(count, seed);
    int8_t *made = buffer(count, 1);
    /* A third are the most and a third the least, where products would overflow first. */
    for (size_t i = 0; i < count; i++)
        made[i] = fmax(least, fmin(127, (127 + least) / 2 + values[i] * 1.5 * (127 - least)));
    free(values);
    return made;
}

/* A residual 3 x 3 convolution, against the sums written out. The arithmetic is exact on every CPU. */
static void check(int channels, int frames, int to_results) {
    const int step = (BANDS + 2) * channels, run = 3 * channels, out = BANDS * channels;
    const int output_at = (MOST_ROWS / BANDS + TAPS) * step, size = output_at + frames * out;
    int8_t *weights = bytes(channels * TAPS * run, 1, -127);
    uint8_t *workspace = bytes(size, frames, 0), *input = bytes(size, frames, 0);
    float *scale = buffer(out, 4), *bias = buffer(out, 4), *results = buffer(frames * out, 4);
    int32_t rows_at[MOST_ROWS], *sums = buffer(MOST_ROWS * channels, 4);
    for (int at = 0; at < out; at++)
        scale[at] = 1.0f / (1024 << at % 3), bias[at] = at % 7 - 3;
    for (int row = 0; row < MOST_ROWS; row++)
        rows_at[row] = row / BANDS * step + row % BANDS * channels;
    const ev_layer layer = {weights, scale, bias, rows_at, channels, TAPS, run, BANDS, step,
                            .floor = to_results ? -INFINITY : 0, to_results, to_results ? 0 : output_at, out,
                            .input_at = 0, step, .residual_at = (TAPS - 1) * step + channels, .history = TAPS - 1};
    /* The spectrum is this layer's whole input, and strays past both ends of what a byte holds. */
    const ev_network network = {&layer, 1, .spectrum = {out, layer.residual_at, step}};
    float *spectrum = noise(frames * out, 2);
    for (int at = 0; at < frames * out; at++) {
        spectrum[at] = roundf(spectrum[at] * 400 + 256) / 64;
        input[layer.residual_at + at / out * step + at % out] = fmin(fmax(floor(spectrum[at] * EV_STEPS + 0.5), 0), 127);
    }
    ev_network_run(&network, workspace, sums, spectrum, spectrum, frames, results);
    double total = 0;
    for (int cell = 0; cell < frames * out; cell++) {
        const int output = cell % channels;
        const uint8_t *row = input + rows_at[cell / channels];
        const int8_t *weight = weights + output / EV_PANEL * TAPS * run * EV_PANEL + output % EV_PANEL * 4;
        double sum = 0;
        for (int at = 0; at < TAPS * run; at++)
            sum += row[at / run * step + at % run] * weight[at / 4 * 4 * EV_PANEL + at % 4];
        sum = sum * scale[cell % out] + bias[cell % out];
        const double got = to_results ? results[cell] : workspace[output_at + cell];
        CHECK(got == (to_results ? sum : fmin(floor(fmax(sum, 0) + 0.5) + row[layer.residual_at + output], 127)));
        total += got;
    }
    CHECK(!memcmp(workspace, input + frames * step, (TAPS - 1) * step));
    show(total);
    free(weights), free(workspace), free(input), free(scale), free(bias), free(results), free(sums), free(spectrum);
}

int main(void) {
    for (int channels = 16; channels <= 64; channels += 16)
        for (int frames = 1; frames <= EV_TILE; frames += 1 + frames / 4)
            check(channels, frames, 0), check(channels, frames, 1);
}

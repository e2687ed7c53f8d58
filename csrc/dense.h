/* A causal convolutional network in bytes, run a few frames at a time inside one caller-owned workspace.

   Inputs lie between 0 and 127 and weights between -127 and 127. Then signed and unsigned multipliers
   agree and two products fit 16 bits, so every CPU reaches the same sums. */

#define EV_PANEL 16
#define EV_STEPS 16 /* in an input of 1 */
#define EV_TILE 24  /* frames computed at a time: few enough to stay in cache, and a multiple of any ROWS */

/* One row of outputs is computed for each frame and band, from `taps` runs of `run` inputs.
   Positions (`*_at`) and steps count bytes in the workspace, or floats in the results. */
typedef struct {
    const int8_t *weights;     /* [outputs / EV_PANEL][taps][run / 4][EV_PANEL][4] */
    const float *scale, *bias; /* [bands][outputs] */
    const int32_t *rows_at;    /* [EV_TILE][bands] where each row's first run is */
    int32_t outputs, taps, run, bands, tap_step;
    float floor;               /* the least output; 0 for a layer that feeds another */
    int32_t to_results, output_at, output_step;
    int32_t input_at, input_step;
    int32_t residual_at; /* laid out as the input; negative for none */
    int32_t history;     /* input frames that the next call still needs */
} ev_layer;

/* A frame's `count` values are rounded to steps, and stored from `at`, `step` bytes a frame. */
typedef struct {
    int32_t count, at, step;
} ev_input;

typedef struct {
    const ev_layer *layers;
    int32_t count;
    ev_input spectrum, statistics;
} ev_network;

/* Runs the layers in order, a tile at a time, and after each moves every layer's history to the front of its
   input. `sums` is scratch for a tile of any layer's outputs. Results do not depend on how frames are split
   among calls. */
void ev_network_run(const ev_network *network, uint8_t *workspace, int32_t *sums, const float *spectrum,
                    const float *statistics, int32_t frames, float *results);

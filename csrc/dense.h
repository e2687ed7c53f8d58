/* A causal convolutional network in bytes, run a few frames at a time inside one caller-owned workspace.

   Inputs lie between 0 and 127 and weights between -127 and 127. Then signed and unsigned multipliers
   agree and two products fit 16 bits, so every CPU reaches the same sums. */

#define EV_PANEL 16
#define EV_ROW_GROUP 12

/* One row of outputs is computed for each frame and band, from `taps` runs of `run` inputs.
   Positions (`*_at`) and steps count bytes in the workspace, or floats in the results. */
typedef struct {
    const int8_t *weights;     /* [outputs / EV_PANEL][taps][run / 4][EV_PANEL][4] */
    const float *scale, *bias; /* [bands][outputs] */
    const int32_t *rows_at;    /* [frames][bands] each row's first run, to a whole EV_ROW_GROUP of rows */
    int32_t outputs, taps, run, bands, tap_step;
    float floor;               /* the least output; 0 for a layer that feeds another */
    int32_t to_results, output_at, output_step;
    int32_t input_at, input_step;
    int32_t residual_at; /* laid out as the input; negative for none */
    int32_t history;     /* input frames that the next call still needs */
} ev_layer;

/* Runs the layers in order, then moves each one's history to the front of its input. `sums` is scratch
   for the outputs of any layer's `rows_at`. Results do not depend on how frames are split among calls. */
void ev_network_run(const ev_layer *layers, int32_t count, uint8_t *workspace, int32_t *sums, int32_t frames,
                    float *results);

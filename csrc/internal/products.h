/* The sums of a layer's products. dense.c includes this once for each instruction set, having defined:
   NAME and TARGET of the function; the BYTES in a vector; the ROWS and VECTORS of sums that its registers
   hold; and DOT(sums, inputs, weights), which adds to each 32-bit lane the products of its four bytes. */

#define EACH_SUM \
    _Pragma("GCC unroll 12") for (int row = 0; row < ROWS; row++) _Pragma("GCC unroll 4") for (int v = 0; v < VECTORS; v++)

TARGET static void NAME(const ev_layer *layer, const uint8_t *workspace, int32_t rows, int32_t *all_sums)
{
    typedef int32_t vector __attribute__((vector_size(BYTES), aligned(1), may_alias));
    enum { LANES = BYTES / 4 };
    const int64_t depth = (int64_t)layer->taps * layer->run, outputs = layer->outputs;
    for (int64_t first = 0; first < outputs; first += VECTORS * LANES)
        for (int64_t group = 0; group < rows; group += ROWS) {
            const int8_t *weights = layer->weights + first / EV_PANEL * EV_PANEL * depth + first % EV_PANEL * 4;
            const int32_t *rows_at = layer->rows_at + group;
            vector sums[ROWS][VECTORS];
            EACH_SUM sums[row][v] = (vector){0};
            for (int64_t tap = 0; tap < layer->taps; tap++) {
                const uint8_t *input = workspace + tap * layer->tap_step, *end = input + layer->run;
                for (; input < end; input += 4, weights += 4 * EV_PANEL)
                    EACH_SUM {
                        const vector inputs = (vector){0} + *(const four_bytes *)(input + rows_at[row]);
                        const int8_t *own = weights + v * LANES / EV_PANEL * EV_PANEL * depth + v * LANES % EV_PANEL * 4;
                        sums[row][v] = (vector)DOT(sums[row][v], inputs, *(const vector *)own);
                    }
            }
            EACH_SUM *(vector *)(all_sums + (group + row) * outputs + first + v * LANES) = sums[row][v];
        }
}

#undef EACH_SUM
#undef NAME
#undef ROWS
#undef VECTORS
#undef TARGET
#undef BYTES
#undef DOT

#include <stdint.h>
#include <string.h>

#include "dense.h"
#include "internal/simd.h"

typedef int32_t four_bytes __attribute__((aligned(1), may_alias));
typedef void products(const ev_layer *, const uint8_t *, int32_t, int32_t *);

static inline int32_t dot(int32_t inputs, int32_t weights)
{
    int32_t sum = 0;
    for (int shift = 0; shift < 32; shift += 8)
        sum += (int8_t)(inputs >> shift) * (int8_t)(weights >> shift);
    return sum;
}

#define NAME plain_products
#define TARGET __attribute__((unused))
#define BYTES 4
#define ROWS 2
#define VECTORS 4
#define DOT(s, x, w) (s + dot(x[0], (w)[0]))
#include "internal/products.h"

#if defined(__x86_64__)
#include <immintrin.h>

#define NAME ssse3_products
#define TARGET __attribute__((target("ssse3")))
#define BYTES 16
#define ROWS 2
#define VECTORS 4
#define DOT(s, x, w) (s + (vector)_mm_madd_epi16(_mm_maddubs_epi16((__m128i)x, (__m128i)w), _mm_set1_epi16(1)))
#include "internal/products.h"

#define NAME avx2_products
#define TARGET __attribute__((target("avx2")))
#define BYTES 32
#define ROWS 4
#define VECTORS 2
#define DOT(s, x, w) (s + (vector)_mm256_madd_epi16(_mm256_maddubs_epi16((__m256i)x, (__m256i)w), _mm256_set1_epi16(1)))
#include "internal/products.h"

#define NAME vnni_products
#define TARGET __attribute__((target("avx512vnni")))
#define BYTES 64
#define ROWS 12
#define VECTORS 1
#define DOT(s, x, w) _mm512_dpbusd_epi32((__m512i)s, (__m512i)x, (__m512i)w)
#include "internal/products.h"

#define NAME paired_vnni_products
#define TARGET __attribute__((target("avx512vnni")))
#define BYTES 64
#define ROWS 6
#define VECTORS 2
#define DOT(s, x, w) _mm512_dpbusd_epi32((__m512i)s, (__m512i)x, (__m512i)w)
#include "internal/products.h"

static products *fastest(const ev_layer *layer)
{
    if (__builtin_cpu_supports("avx512vnni"))
        return layer->outputs % (2 * EV_PANEL) ? vnni_products : paired_vnni_products;
    if (__builtin_cpu_supports("avx2"))
        return avx2_products;
    return __builtin_cpu_supports("ssse3") ? ssse3_products : plain_products;
}

#elif defined(__aarch64__) && defined(__linux__)
#include <arm_neon.h>
#include <sys/auxv.h>

EV_INLINE int16x8_t pair_sums(int8x16_t x, int8x16_t w)
{
    return vpaddq_s16(vmull_s8(vget_low_s8(x), vget_low_s8(w)), vmull_high_s8(x, w));
}

#define NAME neon_products
#define TARGET
#define BYTES 16
#define ROWS 4
#define VECTORS 4
#define DOT(s, x, w) vpadalq_s16((int32x4_t)s, pair_sums((int8x16_t)x, (int8x16_t)w))
#include "internal/products.h"

#define NAME sdot_products
#define TARGET __attribute__((target("arch=armv8.2-a+dotprod")))
#define BYTES 16
#define ROWS 4
#define VECTORS 4
#define DOT(s, x, w) vdotq_s32((int32x4_t)s, (int8x16_t)x, (int8x16_t)w)
#include "internal/products.h"

/* A Pi 5 has the dot product instruction; earlier ones do not. */
static products *fastest(const ev_layer *layer)
{
    return getauxval(AT_HWCAP) & HWCAP_ASIMDDP ? sdot_products : neon_products;
}

#else
static products *fastest(const ev_layer *layer) { return plain_products; }
#endif

EV_HOT static void activate(const ev_layer *layer, const int32_t *restrict sums, const uint8_t *restrict residual,
                            uint8_t *restrict bytes, float *restrict results)
{
    const float *restrict scale = layer->scale, *restrict bias = layer->bias, floor = layer->floor;
    const int32_t count = layer->bands * layer->outputs;
    for (int32_t at = 0; at < count; at++) {
        const float value = (float)sums[at] * scale[at] + bias[at], kept = value > floor ? value : floor;
        if (results) {
            results[at] = kept;
        } else {
            const int32_t whole = (int32_t)(kept + 0.5f) + (residual ? residual[at] : 0);
            bytes[at] = (uint8_t)(whole < 127 ? whole : 127);
        }
    }
}

EV_HOT static void store(ev_input input, const float *restrict values, int32_t frames, uint8_t *restrict workspace)
{
    for (int32_t frame = 0; frame < frames; frame++, values += input.count, workspace += input.step)
        for (int32_t at = 0; at < input.count; at++) {
            const float steps = values[at] * EV_STEPS + 0.5f, most = steps < 127 ? steps : 127;
            workspace[input.at + at] = (uint8_t)(int32_t)(most > 0 ? most : 0);
        }
}

static void run_layer(const ev_layer *layer, uint8_t *workspace, int32_t *sums, int64_t first, int32_t frames,
                      float *results)
{
    fastest(layer)(layer, workspace, frames * layer->bands, sums);
    for (int32_t frame = 0; frame < frames; frame++, sums += layer->bands * layer->outputs) {
        if (layer->to_results)
            activate(layer, sums, NULL, NULL, results + layer->output_at + (first + frame) * layer->output_step);
        else
            activate(layer, sums, layer->residual_at < 0 ? NULL : workspace + layer->residual_at + frame * layer->input_step,
                     workspace + layer->output_at + frame * layer->output_step, NULL);
    }
}

void ev_network_run(const ev_network *network, uint8_t *workspace, int32_t *sums, const float *spectrum,
                    const float *statistics, int32_t frames, float *results)
{
    const ev_layer *end = network->layers + network->count;
    for (int64_t first = 0; first < frames; first += EV_TILE) {
        const int32_t tile = frames - first < EV_TILE ? frames - first : EV_TILE;
        store(network->spectrum, spectrum + first * network->spectrum.count, tile, workspace);
        store(network->statistics, statistics + first * network->statistics.count, tile, workspace);
        for (const ev_layer *layer = network->layers; layer < end; layer++)
            run_layer(layer, workspace, sums, first, tile, results);
        for (const ev_layer *layer = network->layers; layer < end; layer++) {
            uint8_t *input = workspace + layer->input_at;
            memmove(input, input + tile * layer->input_step, (size_t)layer->history * layer->input_step);
        }
    }
}

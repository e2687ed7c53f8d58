/* One source for every CPU. NEON is baseline on aarch64; on x86-64 the loader picks a clone. */
#pragma once

#if defined(__x86_64__) && !defined(EV_NO_CLONES)
#define EV_HOT __attribute__((target_clones("default", "arch=x86-64-v3", "arch=x86-64-v4")))
#else
#define EV_HOT
#endif

#define EV_INLINE static inline __attribute__((always_inline))

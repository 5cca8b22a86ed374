// Functions of scalars, each compared with the machine code that clang makes of it.
typedef unsigned char u8; typedef unsigned short u16; typedef unsigned u32; typedef unsigned long long u64;
typedef signed char i8; typedef short i16; typedef long long i64;
typedef u32 u32x4 __attribute__((ext_vector_type(4)));
typedef u8 u8x4 __attribute__((ext_vector_type(4)));

static int triple(int x) { return x * 3; }
static const u8 squares[8] = {0, 1, 4, 9, 16, 25, 36, 49};
static const struct { i16 low; int high[2]; } bounds[3] = {{-1, {2, 3}}, {4, {-5, 6}}, {7, {8, 9}}};

u32 row_major(u32 i) { return i / 28 * 32 + i % 28; }
int guarded_division(int a, int b) { if (b > 0) { if (a / b > 3) return a % b; return -a; } return b; }
int dense_switch(int x, i8 y) {
    switch (x & 7) { case 1: return 5; case 2: return 9; case 3: return 77; case 4: return 1; default: return y; }
}
u32 sparse_switch(u32 x, u32 y) {
    switch (x % 11) { case 0: case 7: y += 3; case 2: y ^= x; break; case 9: return y >> 2; default: y *= 5; }
    return y + 1;
}
_Bool membership(u8 c) { return c == 1 || c == 3 || c == 4 || c == 9 || c == 12; }
_Bool calls(int x) { return triple(x) > 4 && x != 77; }
i16 narrow(i8 a, u16 b) { return (i16)(a * b) >> 3; }
u32 rotate(u32 x, u32 n) { return __builtin_rotateleft32(x, n) ^ __builtin_rotateright32(x, 7); }
u64 swap_bytes(u64 x) { return __builtin_bswap64(x) + __builtin_bitreverse32(x); }
int count_bits(u32 x) { return __builtin_popcount(x) + (x ? __builtin_clz(x) * __builtin_ctz(x) : 0); }
int clamp(int x, int low) { x = x < low ? low : x; return x > 255 ? 255 : x < 0 ? -x : x; }
u32 saturating(u32 a, u32 b) { u32 sum; return __builtin_add_overflow(a, b, &sum) ? -1 : sum - (a > b ? a - b : 0); }
i64 checked(i64 a, i64 b) { i64 product; return __builtin_mul_overflow(a, b, &product) ? a : product; }
int three_way(int a, int b) { return (a > b) - (a < b); }
u32 table(u32 i) { return squares[i & 7] + bounds[i % 3].high[i >> 9 & 1] * bounds[i % 3].low; }
u32 vectors(u32 a, u32 b) {
    u32x4 v = (u32x4){a, b, a ^ b, 7} * 3;
    v = v.wzyx + __builtin_convertvector(__builtin_bit_cast(u8x4, b), u32x4);
    v[a & 3] = b;
    return v[b & 3] + __builtin_reduce_max(v) + __builtin_reduce_add(v);
}
u32 punned(float x) { union { float f; u16 h[2]; } u = {x}; u.h[0] += 1; return u.h[0] ^ u.h[1]; }
int odd_width(int a, int b) { return (_BitInt(13))a / (_BitInt(13))(b | 1) + ((unsigned _BitInt(5))a >> 2); }
float ordered(float a, float b) { return !(a < b) ? (a != b ? a - b : 0.1f) : __builtin_isnan(a * b) ? 1 : -b; }
float rounding(float a, float b) { return __builtin_copysignf(__builtin_floorf(a), b) + __builtin_roundf(b); }
double conversions(int a, float b) { return (double)b * (u8)a + (__builtin_fabsf(b) < 100 ? (int)b : a); }
int classes(float x) { return __builtin_isinf(x) + 2 * __builtin_isnormal(x) + 4 * __builtin_isfpclass(x, 0x128); }

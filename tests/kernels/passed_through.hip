// Kernels with what saturate doesn't model.
#define KERNEL extern "C" __attribute__((global)) void
#define ITEM ((int)__builtin_amdgcn_workitem_id_x())
#define INDEX (__builtin_amdgcn_workgroup_id_x() * 256 + ITEM)
typedef float floats __attribute__((ext_vector_type(8)));
typedef _Float16 halves __attribute__((ext_vector_type(16)));
struct Options { int factor; float unused; long bias; };
extern "C" __attribute__((device, noinline)) int helper(int a, int b) { return a * b + 3; }
extern "C" __attribute__((device)) float elsewhere(float);
__attribute__((device)) int counter;

KERNEL atomics(int *bins, const unsigned char *data, int n) {
  int i = INDEX, expected = 0;
  if (i >= n) return;
  __atomic_fetch_add(bins + data[i] % 17, i / 7, __ATOMIC_RELAXED);
  __builtin_amdgcn_s_barrier();
  __atomic_compare_exchange_n(&counter, &expected, i % 5, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
  bins[i + 100] = expected;
}
KERNEL calls(int *out, float *values, int n) {
  out[INDEX] = helper(ITEM / 3, n) + ITEM % 3;
  values[INDEX] = elsewhere(values[INDEX]);
}
KERNEL assembly(int *out, volatile int *port) {
  int result;
  asm volatile("v_add_nc_u32 %0, %1, 1" : "=v"(result) : "v"(ITEM / 5));
  out[ITEM * 3] = result + port[ITEM] + port[ITEM];
}
KERNEL matrix(floats *sums, const halves *rows) {
  sums[INDEX] = __builtin_amdgcn_wmma_f32_16x16x16_f16_w32(rows[INDEX], rows[INDEX % 16], sums[INDEX]);
}
KERNEL on_the_stack(int *out, Options options) {
  int table[40];
  for (int k = 0; k < 40; k++) table[k] = out[k] * options.factor;
  out[ITEM] = table[out[ITEM + 50] % 40] + options.bias;
}
KERNEL cases(double *out, int *kinds, long n) {
  long i = INDEX;
  switch (kinds[i]) {
    case 0: out[i] /= 3; break;
    case 7: __builtin_trap();
    case 9: out[i * 2] = 1;
    default: out[i] += i / n;
  }
}
KERNEL odd_types(__int128 *wide, bool *flags, int **pointers) {
  wide[ITEM] *= wide[ITEM + 1];
  flags[ITEM] = !flags[ITEM + 3];
  *pointers[ITEM] = (long)pointers[ITEM + 1] & 15;
  __builtin_memcpy(pointers[2], pointers[3], ITEM);
}
KERNEL empty() {}
KERNEL forever(volatile int *port) {
  for (;;) port[ITEM] = 1;
}
KERNEL two_entries(int *next, int n) {
  int i = next[ITEM];
  if (i & 1) goto second;
first:
  i = next[i] + 1;
second:
  i = next[i] * 3;
  if (i < n) goto first;
  next[0] = i;
}

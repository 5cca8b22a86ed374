// A padded row-major index, as C or as HIP.
#ifdef __HIP__
__attribute__((device))
#endif
int padded_index(unsigned short pixel, unsigned char tap) {
  int y = pixel / 28 + tap / 3 - 1, x = pixel % 28 + tap % 3 - 1;
  if (y < 0 || y >= 28 || x < 0 || x >= 28) return -1;
  return y * 28 + x;
}

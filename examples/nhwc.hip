// A tensor from NCHW to NHWC, with sizes that arrive at run time. nhwc.ll is what clang 22 makes of it.
extern "C" __attribute__((global, amdgpu_flat_work_group_size(256, 256))) void
nhwc(const float *src, float *dst, int count, int channels, int pixels) {
  int i = __builtin_amdgcn_workgroup_id_x() * 256 + __builtin_amdgcn_workitem_id_x();
  if (i >= count) return;
  int channel = i % channels, pixel = i / channels % pixels;
  int image = i / channels / pixels;
  dst[i] = src[(image * channels + channel) * pixels + pixel];
}

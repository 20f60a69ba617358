#include <gtest/gtest.h>

#include "report/model/kernel_names.h"
#include "report/model/occupancy.h"

namespace torchprof {
namespace {

std::optional<double> on_an_a100(const KernelShape& shape) {
  const DeviceProperties a100{.compute_major = 8,
                              .multiprocessors = 108,
                              .warp_size = 32,
                              .threads_per_multiprocessor = 2048,
                              .registers_per_multiprocessor = 65536,
                              .shared_bytes_per_multiprocessor = 167936};
  return occupancy_of(shape, &a100).value_or(Occupancy()).estimated;
}

TEST(Occupancy, IsLimitedByTheGridTheBlockCountOrTheRegisters) {
  EXPECT_EQ(on_an_a100({{108, 1, 1}, {256, 1, 1}, 16, 0}), 0.125);
  EXPECT_EQ(on_an_a100({{100000, 1, 1}, {32, 1, 1}, 16, 0}), 0.5);
  EXPECT_EQ(on_an_a100({{100000, 1, 1}, {128, 1, 1}, 122, 0}), 0.25);
}

TEST(Occupancy, IsNotZeroForAKernelThatOptedInToLargeSharedMemory) {
  EXPECT_EQ(on_an_a100({{100000, 1, 1}, {256, 1, 1}, 32, 80 * 1024}), 0.25);
}

TEST(Occupancy, TakesTheBlockLimitFromTheComputeCapability) {
  const auto blocks_of_one_warp = [](int32_t major, int32_t minor) {
    const DeviceProperties device{.compute_major = major,
                                  .compute_minor = minor,
                                  .multiprocessors = 1,
                                  .warp_size = 32,
                                  .threads_per_multiprocessor = 2048,
                                  .registers_per_multiprocessor = 65536,
                                  .shared_bytes_per_multiprocessor = 167936};
    const KernelShape shape{{1000, 1, 1}, {32, 1, 1}, 16, 0};
    return occupancy_of(shape, &device).value_or(Occupancy()).estimated.value_or(0) * 64;
  };
  EXPECT_EQ(blocks_of_one_warp(8, 8), 16);
  EXPECT_EQ(blocks_of_one_warp(8, 9), 24);
  EXPECT_EQ(blocks_of_one_warp(10, 0), 32);
  EXPECT_EQ(blocks_of_one_warp(10, 1), 24);
}

TEST(Occupancy, IsUnknownWithoutAShape) { EXPECT_EQ(on_an_a100({}), std::nullopt); }

TEST(ShortKernelName, IsTheFunctionsOwnName) {
  EXPECT_EQ(short_kernel_name("void cudnn::(anonymous namespace)::bn<float, 2>(float*)"), "bn");
  EXPECT_EQ(
      short_kernel_name("std::enable_if<((8)>(0))&&c<int>::on, void>::type internal::gemv<int>(Params<int>)"),
      "gemv");
  EXPECT_EQ(short_kernel_name("ampere_sgemm_128x64_nn"), "ampere_sgemm_128x64_nn");
}

TEST(ShortKernelName, KeepsTheFunctorOfAnElementwiseKernel) {
  EXPECT_EQ(
      short_kernel_name("void at::native::vectorized_elementwise_kernel<4, at::native::BinaryFunctor<float, "
                        "float, float, at::native::binary_internal::MulFunctor<float> >, "
                        "std::array<char*, 3ul> >(int)"),
      "vectorized_elementwise_kernel<MulFunctor>");
}

}  // namespace
}  // namespace torchprof

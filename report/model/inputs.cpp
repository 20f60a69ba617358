#include "report/model/inputs.h"

#include <algorithm>
#include <array>

namespace torchprof {
namespace {

struct Dtype {
  std::string_view name;
  int bytes;
};

// By the values of c10::ScalarType, which only ever grows at its end.
constexpr auto kDtypes = std::to_array<Dtype>({
    {"unsigned char", 1},
    {"signed char", 1},
    {"short int", 2},
    {"int", 4},
    {"long int", 8},
    {"c10::Half", 2},
    {"float", 4},
    {"double", 8},
    {"c10::complex<c10::Half>", 4},
    {"c10::complex<float>", 8},
    {"c10::complex<double>", 16},
    {"bool", 1},
    {"c10::qint8", 1},
    {"c10::quint8", 1},
    {"c10::qint32", 4},
    {"c10::BFloat16", 2},
    {"c10::quint4x2", 1},
    {"c10::quint2x4", 1},
    {"c10::bits1x8", 1},
    {"c10::bits2x4", 1},
    {"c10::bits4x2", 1},
    {"c10::bits8", 1},
    {"c10::bits16", 2},
    {"c10::Float8_e5m2", 1},
    {"c10::Float8_e4m3fn", 1},
    {"c10::Float8_e5m2fnuz", 1},
    {"c10::Float8_e4m3fnuz", 1},
    {"short unsigned int", 2},
    {"unsigned int", 4},
    {"long unsigned int", 8},
    {"c10::dummy_uint1_7_t<1>", 1},
    {"c10::dummy_uint1_7_t<2>", 1},
    {"c10::dummy_uint1_7_t<3>", 1},
    {"c10::dummy_uint1_7_t<4>", 1},
    {"c10::dummy_uint1_7_t<5>", 1},
    {"c10::dummy_uint1_7_t<6>", 1},
    {"c10::dummy_uint1_7_t<7>", 1},
    {"c10::dummy_int1_7_t<1>", 1},
    {"c10::dummy_int1_7_t<2>", 1},
    {"c10::dummy_int1_7_t<3>", 1},
    {"c10::dummy_int1_7_t<4>", 1},
    {"c10::dummy_int1_7_t<5>", 1},
    {"c10::dummy_int1_7_t<6>", 1},
    {"c10::dummy_int1_7_t<7>", 1},
    {"c10::Float8_e8m0fnu", 1},
    {"c10::Float4_e2m1fn_x2", 1},
});

}  // namespace

std::string dtype_name(int scalar_type) {
  const auto index = static_cast<size_t>(scalar_type);
  return index < kDtypes.size() ? std::string(kDtypes[index].name) : "dtype " + std::to_string(scalar_type);
}

int element_size(std::string_view dtype) {
  const auto* found = std::ranges::find(kDtypes, dtype, &Dtype::name);
  return found == kDtypes.end() ? 0 : found->bytes;
}

}  // namespace torchprof

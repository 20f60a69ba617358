// A LibTorch program that starts fast, for tests with many processes. Each step is a range named "step"
// around one aten::neg_.
//
// Usage: stepper [STEPS [MILLISECONDS]]. With MILLISECONDS, each step then pauses, and runs an aten::abs_.
// Without STEPS, it runs as many steps as each line of its input says, and answers
// each line with "done".
#include <ATen/core/Tensor.h>
#include <ATen/ops/ones.h>
#include <ATen/record_function.h>

#include <iostream>
#include <string>
#include <thread>

namespace {

void run_steps(int count, int pause = 0) {
  const at::Tensor x = at::ones({4});
  for (int step = 0; step < count; ++step) {
    RECORD_USER_SCOPE("step");
    x.neg_();
    if (pause == 0) continue;
    std::this_thread::sleep_for(std::chrono::milliseconds(pause));
    x.abs_();
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc > 1) {
    run_steps(std::stoi(argv[1]), argc > 2 ? std::stoi(argv[2]) : 0);
    return 0;
  }
  for (int count = 0; std::cin >> count;) {
    run_steps(count);
    std::cout << "done\n" << std::flush;
  }
}

// The equivalent of worker.py for C++ workloads. Usage: native_worker trainer|threads SETUP
#include <torch/csrc/autograd/profiler_kineto.h>
#include <torch/nn/functional/loss.h>
#include <torch/nn/modules/linear.h>
#include <torch/optim/adam.h>

#include <barrier>
#include <chrono>
#include <iostream>
#include <thread>

namespace {

using Step = std::function<void()>;

// The network of examples/trainer.cpp, ten batches to a step.
Step trainer() {
  torch::nn::Linear hidden(32, 256);
  torch::nn::Linear output(256, 1);
  auto optimizer = std::make_shared<torch::optim::Adam>(
      std::vector{hidden->weight, hidden->bias, output->weight, output->bias}, 0.01);
  const torch::Tensor x = torch::randn({16, 32});
  const torch::Tensor y = x.sin().sum(1, true);
  return [=]() mutable {
    for (int batch = 0; batch < 10; ++batch) {
      optimizer->zero_grad();
      torch::mse_loss(output(torch::relu(hidden(x))), y).backward();
      optimizer->step();
    }
  };
}

// Eight threads, each with 1,000 calls of one tiny operator.
Step threads() {
  constexpr int kThreads = 8;
  auto gate = std::make_shared<std::barrier<>>(kThreads + 1);
  for (int i = 0; i < kThreads; ++i) {
    std::thread([gate] {
      const torch::Tensor x = torch::ones({1});
      while (true) {
        gate->arrive_and_wait();
        for (int call = 0; call < 1000; ++call) x.neg_();
        gate->arrive_and_wait();
      }
    }).detach();
  }
  return [gate] {
    RECORD_USER_SCOPE("step");
    gate->arrive_and_wait();
    gate->arrive_and_wait();
  };
}

void start_profiler(bool everything, bool all_threads) {
  namespace profiler = torch::profiler::impl;
  profiler::ProfilerConfig config(profiler::ProfilerState::KINETO, everything, everything, everything);
  config.experimental_config.profile_all_threads = all_threads;
  const std::set activities{profiler::ActivityType::CPU};
  torch::autograd::profiler::prepareProfiler(config, activities);
  torch::autograd::profiler::enableProfiler(config, activities);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const bool threaded = std::string_view(argv[1]) == "threads";
  const std::string_view setup = argv[2];
  const Step step = threaded ? threads() : trainer();
  for (int i = 0; i < 20; ++i) step();
  if (setup != "none") start_profiler(setup == "profiling-everything", threaded);
  std::cout << "ready\n" << std::flush;
  for (int steps = 0; std::cin >> steps; std::cout << '\n' << std::flush) {
    for (int i = 0; i < steps; ++i) {
      const auto start = std::chrono::steady_clock::now();
      step();
      std::cout << std::chrono::nanoseconds(std::chrono::steady_clock::now() - start).count() << ' ';
    }
  }
  _exit(0);
}

// Fits a small network to a synthetic function, with LibTorch. Usage: trainer [STEPS]
#include <torch/nn/functional/loss.h>
#include <torch/nn/modules/linear.h>
#include <torch/optim/adam.h>

#include <cstdio>
#include <string>

struct Network : torch::nn::Module {
  torch::nn::Linear hidden = register_module("hidden", torch::nn::Linear(32, 256));
  torch::nn::Linear output = register_module("output", torch::nn::Linear(256, 1));

  torch::Tensor forward(const torch::Tensor& x) { return output(torch::relu(hidden(x))); }
};

int main(int argc, char** argv) {
  const int steps = argc > 1 ? std::stoi(argv[1]) : 200;
  torch::manual_seed(0);
  Network network;
  torch::optim::Adam optimizer(network.parameters(), 0.01);
  for (int step = 0; step < steps; ++step) {
    const torch::Tensor x = torch::randn({128, 32});
    const torch::Tensor loss = torch::mse_loss(network.forward(x), x.sin().sum(1, true));
    optimizer.zero_grad();
    loss.backward();
    optimizer.step();
    if (step % 50 == 0 || step == steps - 1) std::printf("step %d: loss %.4f\n", step, loss.item<double>());
  }
}

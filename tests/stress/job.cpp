// A LibTorch program for the stress tests, in C++ so that it starts fast, and so that its threads really run
// at once and spend most of their time in the profiler. Usage: stress_job MODE ARGUMENTS...
#include <ATen/core/Tensor.h>
#include <ATen/ops/neg_cpu_dispatch.h>
#include <ATen/ops/ones.h>
#include <ATen/record_function.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstdio>
#include <functional>
#include <string>
#include <thread>
#include <vector>

namespace {

constexpr int kStatus = 3;  // not one that a fault would give by chance
constexpr int kWorkers = 3;
using Arguments = std::vector<std::string>;

// Each round is a range around aten::mul_, and changes the result.
double work(const char* range, int rounds) {
  const at::Tensor x = at::ones({4});
  const at::Tensor factor = x.mul(1.0001);
  for (int round = 0; round < rounds; ++round) {
    RECORD_USER_SCOPE(range);
    x.mul_(factor);
  }
  return *x.data_ptr<float>();
}

template <typename Task>
std::vector<std::thread> start(int count, Task task) {
  std::vector<std::thread> threads;
  threads.reserve(count);
  for (int i = 0; i < count; ++i) threads.emplace_back(task, i);
  return threads;
}

void join(std::vector<std::thread>& threads) {
  for (std::thread& thread : threads) thread.join();
}

// Prints how a child that works ended.
void fork_and_wait(bool orderly) {
  std::fflush(stdout);
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);  // a deadlock shows as a status
    const int status = work("child", 5) > 1 ? kStatus : 1;
    orderly ? std::exit(status) : _exit(status);
  }
  int status = 0;
  waitpid(child, &status, 0);
  std::printf("child %d\n", status);
}

// SIGNAL MICROSECONDS THREADS. The file `counts` has each thread's finished operators and ranges.
void killed(const Arguments& arguments) {
  using Counts = std::array<std::array<std::atomic<int64_t>, 2>, kWorkers>;
  const int file = open("counts", O_RDWR | O_CREAT | O_TRUNC, 0644);
  if (ftruncate(file, sizeof(Counts)) != 0) return;
  auto& counts = *static_cast<Counts*>(mmap(nullptr, sizeof(Counts), PROT_WRITE, MAP_SHARED, file, 0));
  std::puts("started");
  std::fflush(stdout);
  // The kernel's timer strikes at any instruction, however busy the machine is.
  sigevent event{.sigev_signo = std::stoi(arguments[0]), .sigev_notify = SIGEV_SIGNAL};
  const long delay = std::stol(arguments[1]);
  const itimerspec when{.it_value = {delay / 1'000'000, delay % 1'000'000 * 1000}};
  timer_t timer{};
  if (timer_create(CLOCK_MONOTONIC, &event, &timer) != 0 || timer_settime(timer, 0, &when, nullptr) != 0)
    return;
  auto threads = start(std::stoi(arguments[2]), [&](int index) {
    const at::Tensor x = at::ones({4});
    const std::string range = "thread " + std::to_string(index);
    for (auto& [operators, ranges] = counts[index];; ++ranges) {
      RECORD_USER_SCOPE(range.c_str());
      index == 0 ? x.neg_() : index == 1 ? x.sign_() : x.floor_();
      ++operators;
    }
  });
  join(threads);
}

// THREADS AT_ONCE. Thread i works i % 7 + 1 rounds, and one more as its thread-local objects are destroyed.
void short_threads(const Arguments& arguments) {
  struct Farewell {
    ~Farewell() { work("farewell", 1); }
  };
  std::vector<double> results(std::stoul(arguments[0]));
  const int count = static_cast<int>(results.size());
  const int at_once = std::stoi(arguments[1]);
  for (int first = 0; first < count; first += at_once) {
    auto threads = start(std::min(at_once, count - first), [&](int offset) {
      const int index = first + offset;
      results[index] = work(("thread " + std::to_string(index)).c_str(), index % 7 + 1);
      thread_local const Farewell farewell;
    });
    join(threads);
  }
  for (const double result : results) std::printf("%a\n", result);
}

// FORKS ORDERLY_EVERY. During each fork, three new threads work 300 rounds each.
void forks(const Arguments& arguments) {
  work("parent", 1);
  for (int index = 0; index < std::stoi(arguments[0]); ++index) {
    std::atomic<int> begun = 0;
    auto threads = start(kWorkers, [&](int /*index*/) {
      work("worker", 1);
      ++begun;
      work("worker", 299);
    });
    while (begun <= index % kWorkers) std::this_thread::yield();
    RECORD_USER_SCOPE("forking");
    fork_and_wait(index % std::stoi(arguments[1]) == 0);
    join(threads);
  }
}

// FORKS. Meanwhile another thread runs operators on ever deeper stacks, whose lines are all new to the
// profiler.
void forks_while_learning(const Arguments& arguments) {
  work("parent", 1);
  std::atomic<bool> done = false;
  const std::function<double(int)> descend = [&](int depth) {
    const double result = work("worker", 1);
    return done || depth == 0 ? result : descend(depth - 1) + result;
  };
  std::thread learner(descend, 100);
  for (int index = 0; index < std::stoi(arguments[0]); ++index) fork_and_wait(false);
  done = true;
  learner.join();
}

// Goes past the dispatcher, which exit() destroys under a thread, profiled or not.
void negate(at::Tensor& x) {
  RECORD_FUNCTION("background operator", c10::ArrayRef<const c10::IValue>());
  at::cpu::neg_(x);
}

// MICROSECONDS, for which three threads go on before the main one returns.
void leave(const Arguments& arguments) {
  static std::atomic<int> begun = 0;
  for (std::thread& thread : start(kWorkers, [](int index) {
         at::Tensor x = at::ones({4});
         for (int round = 0;; ++round) {
           if (round == 1) ++begun;
           RECORD_USER_SCOPE("background");
           // The last thread is mostly between operators.
           if (index == kWorkers - 1 || round > 20'000) usleep(50);
           negate(x);
         }
       })) {
    thread.detach();
  }
  while (begun < kWorkers) std::this_thread::yield();
  std::printf("%a\n", work("main", 100));
  usleep(std::stoi(arguments[0]));
}

// ROUNDS ROUND COMMAND. Three threads work ROUNDS each, and the first runs the command after ROUND of them.
// Then come a fork and a new thread.
void meanwhile(const Arguments& arguments) {
  const int rounds = std::stoi(arguments[0]);
  std::array<double, kWorkers + 1> results{};
  auto threads = start(kWorkers, [&](int index) {
    const int before = index == 0 ? std::stoi(arguments[1]) : 0;
    results[index] = work("worker", before);
    // NOLINTNEXTLINE(bugprone-command-processor): the test gives a line for the shell
    if (index == 0) std::printf("command %d\n", std::system(arguments[2].c_str()));
    results[index] += work("worker", rounds - before);
  });
  join(threads);
  fork_and_wait(false);
  std::thread([&] { results.back() = work("latecomer", 100); }).join();
  for (const double result : results) std::printf("%a\n", result);
}

}  // namespace

int main(int argc, char** argv) {
  using Mode = std::pair<std::string_view, void (*)(const Arguments&)>;
  for (const auto& [name, run] :
       {Mode{"killed", killed}, Mode{"threads", short_threads}, Mode{"forks", forks},
        Mode{"learning", forks_while_learning}, Mode{"leave", leave}, Mode{"meanwhile", meanwhile}}) {
    if (argc < 2 || name != argv[1]) continue;
    run({argv + 2, argv + argc});
    return kStatus;
  }
  return 2;
}
